"""Move or rename a note within a profile's wiki. All that points to it follows."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath

from cloison.errors import CloisonError, InputError, quoting, warn_of
from cloison.handles import Handles
from cloison.language import frontmatter
from cloison.language.markdown import WIKI
from cloison.language.validation import refuse_new_secrets, require_text
from cloison.memory.identity import IDENTITY_FILE
from cloison.ops import episode_links
from cloison.ops.skills import is_own
from cloison.review_policy import Actor
from cloison.search.terms import fold
from cloison.skills import Skill, approvals
from cloison.storage.change import Operation
from cloison.wiki.note import NOTE_SUFFIX, Note, file_stem, is_note
from cloison.wiki.relinking import Relinker

_TITLE = re.compile(r"^title[ \t]*:.*\n", re.MULTILINE | re.IGNORECASE)
_POINTERS = re.compile(r"^([ \t]*)cloison-wiki[ \t]*:.*\n(?:\1(?:[ \t]|- ).*\n)*", re.MULTILINE)


@dataclass(frozen=True)
class MovedNote:
    old: str
    path: str
    """From the wiki's root, as `old` is."""
    relinked: list[str]
    """The other files whose links were rewritten."""
    not_relinked: list[str]
    """The places that still name it as it was, since they may not be changed from here."""
    operation: Operation


def move(
    handles: Handles, actor: Actor, name: str, to: str, version: str | None = None
) -> MovedNote:
    """Move a note, and rewrite the links to it and its own, in one entry of history.

    `to` is a path from the wiki's root, a folder that ends in `/`, or else a new name in the same
    folder.
    """
    actor.require_owner("move a note")
    changes, old = handles.changes, handles.wiki.read(name).path
    new, new_name = _destination(handles, old, to)
    with changes.operation(why := "move a note"):
        changes.require_version(WIKI + old, version)
        if waiting := [p.id for p in changes.proposals() if p.file == WIKI + old]:
            raise InputError(
                f"Proposal {waiting[0]} would change {old}, so it was not moved. "
                "Accept or reject it first, in `review`."
            )
        changes.require_removable(WIKI + old)
        retitled = partial(_retitled, old, new_name)
        title = Note.parse(new, retitled(handles.wiki.read(old).text)).title
        move = _Move(handles, actor, why, Relinker(handles.wiki.catalog(), old, new, title))
        notes, skills = sorted(handles.wiki.catalog().notes), handles.skills.all()
        # The new file first and the old one last: an interruption leaves no link dead.
        first = changes.copy(WIKI + old, WIKI + new, by=actor.name, why=why)
        assert first
        changes.edit(WIKI + new, retitled, by=actor.name, why=why)
        for path in notes:
            move.relink(WIKI + (new if path == old else path), path)
        move.relink(IDENTITY_FILE)
        for file in handles.memory.files:
            move.relink(file.name, check=file.check_budget)
        for skill in skills:
            move.repoint(skill)
        left = [*move.left, *move.never_rewritten()]
        changes.remove(WIKI + old, by=actor.name, why=why)
        episode_links.follow_note(handles, old, new, by=actor.name)
    relinked = [file for file in move.relinked if file != WIKI + new]
    return MovedNote(old, new, relinked, list(dict.fromkeys(left)), changes.operation_of(first))


class _Move:
    """Rewrites one file after another, and lists those that it did and those that it could not."""

    def __init__(self, handles: Handles, actor: Actor, why: str, links: Relinker) -> None:
        self.relinked: list[str] = []
        self.left: list[str] = []
        self._handles = handles
        self._edit = partial(handles.changes.edit, by=actor.name, why=why)
        self._links = links

    def relink(
        self,
        file: str,
        source: str | None = None,
        check: Callable[[str, str], None] | None = None,
        also: Callable[[str], str] = str,
    ) -> bool:
        """Rewrite a file's links, and return whether it changed."""
        if (text := self._read(file)) is None:
            return False
        relinked, stuck = self._links.relinked(text, source)
        differs, may = also(relinked) != text, self._handles.changes.is_writable(file)
        self.left += [file] if stuck or (differs and not may) else []
        if differs and may:
            self._edit(file, lambda now: also(self._links.relinked(now, source)[0]), check=check)
            self.relinked.append(file)
        return differs and may

    def repoint(self, skill: Skill) -> None:
        """Rewrite a skill's pointers and links. One that the owner had approved stays approved."""
        targets = {name: self._links.target(name) for name in skill.wiki}
        if is_own(skill) and self.relink(skill.source, also=partial(_repointed, targets)):
            was, skill = skill, self._handles.skills.at(skill.source)
            if (
                was.findings
                and approvals.Approvals.read(self._handles.changes).judge(was).status == "active"
            ):
                approvals.record(skill, self._handles.changes)
        if not set(targets.values()) <= set(skill.wiki):
            self.left.append(skill.source)

    def never_rewritten(self) -> Iterator[str]:
        """Yield the pages and jobs that name the note: they are what was said, as it was said."""
        texts = {file: self._read(file) or "" for file in self._handles.journal.files()}
        texts |= {f"the job {job.name}": job.prompt for job in self._handles.jobs.all()}
        for place, text in texts.items():
            if self._links.relinked(text, None) != (text, []):
                yield place

    def _read(self, file: str) -> str | None:
        try:
            return self._handles.changes.read(file).text
        except CloisonError as error:
            warn_of([quoting(f"The links of {file} were not checked.", error)])
            return None


def _destination(handles: Handles, old: str, to: str) -> tuple[str, str]:
    """Return the note's new path, and its name as it was typed."""
    to = " ".join(require_text(to, "The new name").split())
    refuse_new_secrets("", to)
    folder, slash, name = to.rpartition("/")
    if not (slash or is_note(name)):
        folder = posixpath.dirname(old)
    if not name:
        file = posixpath.basename(old)
    else:
        file = name if is_note(name) else file_stem(name) + NOTE_SUFFIX
    new, catalog = posixpath.join(folder, file), handles.wiki.catalog()
    # Whatever the user's own names hold, a new one is a name that every link and disk can hold.
    known = {part for path in catalog.files for part in path.split("/")[:-1]} | {
        PurePosixPath(old).name
    }
    for part in new.split("/"):
        if part not in known and not (part.strip(" .-") and file_stem(part) == part):
            raise InputError(
                f"{to!r} cannot be a note's path. Write one such as folder/note.md, from the "
                "wiki's root, with no leading dot and none of \\ : * ? \" < > | # ^ [ ]."
            )
    others = (path for path in catalog.files if path != old or path == new)
    if taken := next((path for path in others if fold(path) == fold(new)), None):
        raise InputError(f"{taken} exists already, so nothing was moved. Choose another name.")
    return new, PurePosixPath(new).stem if is_note(name) or not name else name


def _retitled(old: str, name: str, text: str) -> str:
    """Return the note with its new name as `title`, if that property only repeated the old one."""
    document, stem = frontmatter.parse(text), PurePosixPath(old).stem
    title, head = document.text("title"), text.removesuffix(document.body)
    if stem == name or not any(map(str.isalnum, title)) or stem not in (title, file_stem(title)):
        return text
    line = frontmatter.render({"title": name}).split("\n")[1]
    return _TITLE.sub(lambda _: f"{line}\n", head, 1) + document.body


def _repointed(targets: dict[str, str | None], text: str) -> str:
    """Return a SKILL.md with other names under `cloison-wiki`."""

    def rename(pointers: re.Match[str]) -> str:
        key, colon, names = pointers[0].partition(":")
        for old, new in targets.items():
            if new and new != old:
                whole = rf"""((?:^|[,\["']|\n[ \t]*- )[ \t]*){re.escape(old)}(?=[ \t]*[,\]"'\n])"""
                names = re.sub(whole, r"\g<1>" + new.replace("\\", r"\\"), names)
        return key + colon + names

    body = frontmatter.parse(text).body
    return _POINTERS.sub(rename, text.removesuffix(body)) + body
