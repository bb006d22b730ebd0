"""The handle that reads a bank. It has no way to write, and neither has its connection."""

from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING

from cloison.episodes import store, tombstones
from cloison.episodes.episode import Record, Selection
from cloison.episodes.mission import Mission
from cloison.storage.database import Database

if TYPE_CHECKING:
    from cloison.episodes.cache import Mirror


class Bank:
    def __init__(self, name: str, mission: Mission, database: Database) -> None:
        self.name = name
        self.mission = mission
        self.database = database

    @cached_property
    def mirror(self) -> "Mirror":
        from cloison.episodes.cache import Mirror

        return Mirror()

    def size(self) -> int:
        with self.database.read() as tx:
            return store.size(tx)

    def holds(self, episode_id: str) -> bool:
        with self.database.read() as tx:
            return store.seq_of(tx, episode_id) is not None

    def find(self, ids: Collection[str]) -> list[Record]:
        with self.database.read() as tx:
            seqs = [seq for episode_id in ids if (seq := store.seq_of(tx, episode_id))]
            return [r for r in store.records(tx, self.name, seqs).values() if not r.withheld]

    def has_forgotten(self, text: str) -> bool:
        with self.database.read() as tx:
            return bool(tombstones.forgotten_at(tx, [text]))

    def alike(self, text: str, limit: int) -> list[Record]:
        """The episodes that share the most words with a text, superseded ones included."""
        with self.database.read() as tx:
            return list(store.alike(tx, self.name, text, limit).values())

    def timeline(
        self,
        selection: Selection,
        limit: int | None = None,
        *,
        withheld: bool | None = None,
        offset: int = 0,
    ) -> list[Record]:
        with self.database.read() as tx:
            return store.timeline(tx, self.name, selection, limit, withheld=withheld, offset=offset)
