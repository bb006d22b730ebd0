"""Upkeep's writes to the wiki and to resident memory: one fact, one change, one undo."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath

from cloison import proposals
from cloison.changes import Change, Hold
from cloison.changes.log import Origin
from cloison.handles import Handles
from cloison.levels.reference import WIKI
from cloison.levels.reference.wiki import drafts


@dataclass(frozen=True)
class Pen:
    handles: Handles
    by: str
    why: str
    origin: Origin
    hold: str = ""
    """Why its writes wait for the owner, if they do."""

    def edit(
        self,
        file: str,
        revise: Callable[[str], str],
        check: Callable[[str, str], None] | None = None,
    ) -> Change | None:
        because = self.hold or (proposals.OWNED if self._has_another_owner(file) else "")
        propose = Hold(because, self.origin) if because else False
        return self.handles.changes.edit(
            file, revise, by=self.by, why=self.why, check=check, propose=propose
        )

    def add_to_note(self, path: str, text: str) -> Change | None:
        bullet = "- " + text.replace("\n", "\n  ")
        heading = f"# {PurePosixPath(path).stem}\n"
        return self.edit(WIKI + path, lambda old: drafts.appended(old or heading, bullet))

    def _has_another_owner(self, file: str) -> bool:
        wiki, path = self.handles.levels.reference.wiki, file.removeprefix(WIKI)
        is_note = file.startswith(WIKI) and path in wiki.catalog().cards
        return is_note and not wiki.may_write(wiki.read(path), self.by)
