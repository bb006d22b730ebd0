"""The journal: one file a day, named by the clock and never by a model."""

from contextlib import suppress
from datetime import date, datetime

from cloison.clock import Clock
from cloison.language.outline import Outline
from cloison.language.patterns import LazyPattern
from cloison.language.validation import require_text
from cloison.storage.change import Change, Hold
from cloison.storage.history import OWNER, Changes
from cloison.storage.paths import Folder
from cloison.storage.tree import Tree

_TIME = LazyPattern(r"\A \d\d:\d\d \s+")


class Journal:
    def __init__(self, folder: Folder, changes: Changes, clock: Clock) -> None:
        self._folder = folder
        self._changes = changes
        self._clock = clock

    def file(self, day: date | None = None) -> str:
        return f"{self._folder.label}{day or self._clock.now().date()}.md"

    def files(self) -> list[str]:
        """Oldest first."""
        names = sorted(Tree(self._folder).list().files)
        return [self._folder.label + name for name in names if name.endswith(".md")]

    def days(self) -> list[date]:
        """Those that have a page, oldest first."""
        found = []
        for file in self.files():
            with suppress(ValueError):  # The owner may keep other files there.
                day = date.fromisoformat(file.removeprefix(self._folder.label)[:-3])
                found += [day] if self.file(day) == file else []  # 2026-W24 is a date too.
        return found

    def read(self, day: date | None = None) -> str:
        return self._changes.read(self.file(day)).text

    def entries(self, day: date) -> list[str]:
        """Without their times."""
        return [_TIME.sub("", fact.text) for fact in Outline(self.read(day)).facts]

    def add(
        self,
        text: str,
        *,
        by: str = OWNER,
        why: str = "add an entry",
        propose: Hold | bool | None = None,
        at: datetime | None = None,
    ) -> Change | None:
        """In the file of the day on which it was said, which is today unless `at` is given."""
        said = self._clock.local(at) if at else self._clock.now()
        entry = f"{said:%H:%M} {require_text(text, 'The entry').strip()}"

        def append(page: str) -> str:
            return Outline(page or f"# {said.date()}\n").adding(entry, None)

        return self._changes.edit(self.file(said.date()), append, by=by, why=why, propose=propose)
