"""What the owner does to one note's whole file. A note is named by its exact path."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath

from cloison.errors import InputError, NotFoundError
from cloison.language import frontmatter
from cloison.language.markdown import WIKI
from cloison.storage.change_log import Change
from cloison.storage.history import OWNER, Changes, Snapshot
from cloison.wiki import Wiki
from cloison.wiki.note import AUTO_INJECT, Note, is_note


@dataclass(frozen=True)
class NoteFile:
    wiki: Wiki
    changes: Changes
    path: str

    def __post_init__(self) -> None:
        parts = PurePosixPath(self.path).parts
        if not is_note(self.path) or any(part.startswith((".", "/")) for part in parts):
            raise InputError(f"{self.path!r} is no note's path. Write one such as folder/note.md.")

    def read(self) -> Snapshot:
        """A note that is gone reads as empty, so that an open editor can still put it back."""
        return self.changes.read(WIKI + self.path)

    def note(self) -> Note:
        return Note.parse(self.path, self.read().text)

    def save(self, text: str, version: str) -> Change | None:
        return self._edit(lambda _: text, "edit a note", version)

    def switch_auto_inject(self, on: bool) -> Change | None:
        self._require()
        if self.wiki.catalog().mount_of(self.path):
            raise InputError(
                f"{self.path} is mounted, and only this profile's own notes are auto-injected. "
                "Write a note here that links to it."
            )
        why = f"switch auto-inject {'on' if on else 'off'}"
        return self._edit(lambda text: frontmatter.with_flag(text, AUTO_INJECT, on), why)

    def delete(self) -> Change | None:
        self._require()
        return self.changes.remove(
            WIKI + self.path, by=OWNER, why="delete a note", propose=self._is_anothers()
        )

    def _edit(
        self, revise: Callable[[str], str], why: str, version: str | None = None
    ) -> Change | None:
        file, propose = WIKI + self.path, self._is_anothers()
        return self.changes.edit(file, revise, by=OWNER, why=why, version=version, propose=propose)

    def _is_anothers(self) -> bool:
        return not self.wiki.may_write(self.note(), OWNER)

    def _require(self) -> None:
        if not self.changes.exists(WIKI + self.path):
            raise NotFoundError(f"The wiki has no note {self.path!r}. Check its path.")
