"""What migrations have done, so that none does it twice. It is the home's, and no profile's.

An entry's words are kept only while it is on its way or waits in the inbox. After that its id, a
hash, is all that remains: an entry that is later edited or forgotten does not come back.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from pydantic import TypeAdapter

from cloison.admin.migration.entries import PlanEntry, digest
from cloison.home import Home
from cloison.storage import disk
from cloison.storage.database import Row, Schema

State = Literal["started", "waiting", "done", "dropped"]
ENTRY = TypeAdapter(PlanEntry)

SCHEMA = Schema(
    (
        """
        CREATE TABLE entries (
            seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, file TEXT NOT NULL,
            state TEXT NOT NULL, profile TEXT, level INTEGER NOT NULL, chosen BOOLEAN NOT NULL,
            entry TEXT
        )
        """,
    )
)


@dataclass(frozen=True)
class LogRow:
    number: int
    id: str
    file: str
    """A digest of the path of its source."""
    state: State
    profile: str | None
    level: int
    chosen: bool
    entry: PlanEntry | None

    def __str__(self) -> str:
        if self.state == "done":
            return f"It was migrated to {self.profile} before."
        return "It waits in the inbox." if self.state == "waiting" else "You dropped it before."

    def settles(self, entry: PlanEntry) -> bool:
        """Only a new decision of the owner's reopens an entry, and never one that was written."""
        if self.state in ("started", "done"):
            return self.state == "done"
        is_same = self.chosen and (self.profile, self.level) == (entry.profile, entry.level)
        return not entry.chosen or (is_same and not entry.earlier)


class MigrationLog:
    """The state of each entry that any migration has seen."""

    def __init__(self, home: Home) -> None:
        self._lock = home.path / "state" / "migration.lock"
        self._database = home.storage.of_home().records("migration", SCHEMA)

    def rows(self) -> dict[str, LogRow]:
        """Oldest first. Reading makes no database."""
        if not self._database.exists():
            return {}
        with self._database.read() as tx:
            rows = tx.rows(
                "SELECT seq, id, file, state, profile, level, chosen, entry "
                "FROM entries ORDER BY seq"
            )
        return {row[1]: _log_row(row) for row in rows}

    def record(self, entries: Iterable[PlanEntry], state: State) -> None:
        keeps_words = state in ("started", "waiting")
        rows = [
            (
                e.id,
                digest(e.source),
                state,
                e.profile,
                e.level,
                e.chosen,
                ENTRY.dump_json(e).decode() if keeps_words else None,
            )
            for e in entries
        ]
        if rows:
            with self._database.write() as tx:
                tx.execute_many(
                    "INSERT INTO entries (id, file, state, profile, level, chosen, entry) "
                    "VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET "
                    "state = excluded.state, profile = excluded.profile, level = excluded.level, "
                    "chosen = excluded.chosen, entry = excluded.entry",
                    rows,
                )

    def erase(self, entries: Sequence[PlanEntry]) -> None:
        """As if they had never been seen."""
        if entries:
            with self._database.write() as tx:
                tx.execute_many("DELETE FROM entries WHERE id = ?", [[e.id] for e in entries])

    @contextmanager
    def locked(self) -> Iterator[None]:
        disk.make_folder(self._lock.parent)
        with disk.locked(self._lock):
            yield


def _log_row(row: Row) -> LogRow:
    number, entry_id, file, state, profile, level, chosen, words = row
    entry = ENTRY.validate_json(words) if words else None
    return LogRow(number, entry_id, file, state, profile, level, bool(chosen), entry)
