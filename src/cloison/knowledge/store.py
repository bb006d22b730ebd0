"""A store as it is read. It is all that a profile gets of a store that it mounts."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from cloison.errors import StorageError
from cloison.knowledge import keys, tables
from cloison.knowledge.manifest import read_sources
from cloison.knowledge.results import FileState, FileStatus, Passage, Source, SourceState
from cloison.knowledge.tables import File
from cloison.search.query import Query
from cloison.storage.database import Database, Location, Transaction

if TYPE_CHECKING:
    from cloison.knowledge.ranking import Mirror


class Store(ABC):
    def __init__(self, name: str, command: str = "cloison") -> None:
        """`command` starts a command line in the profile that owns the store."""
        self.name = name
        self._command = command
        self._mirror: Mirror | None = None

    @abstractmethod
    def listed(self) -> list[str]:
        """The names of its sources."""

    def sources(self) -> list[Source]:
        with self._database().read() as tx:
            return [self._source(tx, name) for name in self.listed()]

    @abstractmethod
    def make_ready(self, query: Query | None = None) -> None:
        """Before a search, do what may be done for the index to answer it, or raise."""

    def has_index(self) -> bool:
        return self._database().exists()

    def reading(self, beside: Transaction | None = None) -> AbstractContextManager[Transaction]:
        return self._database().read(beside)

    def gaps(self, tx: Transaction) -> Iterator[str]:
        """The sources that a search cannot see whole."""
        for source, (stage, problem) in tables.sources(tx).items():
            if stage != "read":
                yield self._unfinished(source)
            elif not tables.holds_text(tx, source):
                failures = (file.failure for file in tables.files(tx, source).values())
                if why := problem or next(filter(None, failures), None):
                    yield f"Nothing of {source} can be searched. {why}"

    def rows(self, tx: Transaction, key: str) -> list[keys.Row]:
        return [
            keys.Row(Passage(s.text, s.path, s.locator, keys.EXACT_SCORE, self.name), s.cells)
            for s in tables.rows_holding(tx, keys.telling_term(key), key)
        ]

    def mirror(self, tx: Transaction, query: Query) -> Mirror | None:
        """Its vectors, unless the query has none to compare them with."""
        from cloison.knowledge.ranking import Mirror

        if query.embedder is None or query.vector is None:
            return None
        mirror = self._mirror
        if mirror is None or mirror.revision != tables.revision(tx):
            mirror = self._mirror = Mirror.load(tx, query.embedder.name, len(query.vector))
        return mirror

    def degraded(self, mirror: Mirror) -> str:
        cause = "The embedder has changed. " if mirror.changing_over else ""
        return (
            f"{cause}{mirror.missing:,} passages of {self.name!r} have no vectors yet, and are "
            f"found by keywords only. `{self._command} index` finishes them."
        )

    @abstractmethod
    def _database(self) -> Database: ...

    def _source(self, tx: Transaction, name: str) -> Source:
        stage, problem = tables.stage_of(tx, name)
        files = tuple(map(file_status, tables.files(tx, name).values()))
        if stage != "read":
            return Source(name, self.name, "unfinished", self._unfinished(name), files)
        return Source(
            name, self.name, "unavailable" if problem else _overall(files), problem, files
        )

    def _unfinished(self, source: str) -> str:
        return (
            f"{source} has not been read to the end. If that is not under way, "
            f"run `{self._command} kb sync`."
        )


class MountedStore(Store):
    """Another profile's store. Its upkeep is that profile's business."""

    def __init__(
        self, name: str, owner: str, manifest: Path, index: Callable[[str], Location]
    ) -> None:
        """`index` is given what to raise if the index is not ready."""
        super().__init__(name, f"cloison -p {owner}")
        self._manifest = manifest
        self._outdated = (
            f"The mounted store {name!r} has no up-to-date index. Run `{self._command} kb sync`."
        )
        self._index = Database(index(self._outdated), tables.SCHEMA)

    def listed(self) -> list[str]:
        return read_sources(self._manifest)

    def make_ready(self, query: Query | None = None) -> None:
        if not (listed := self.listed()):
            raise StorageError(
                f"The mounted store {self.name!r} has no sources. Add some with "
                f"`{self._command} kb add`, or unmount it."
            )
        with self.reading() as tx:
            if tables.sources(tx).keys() != set(listed):
                raise StorageError(self._outdated)

    def _database(self) -> Database:
        return self._index


def file_status(file: File) -> FileStatus:
    problems = () if file.problems == "[]" else tuple(json.loads(file.problems))
    state: FileState = "partial" if problems else "indexed" if file.digest else "unsupported"
    if file.failure and file.size:
        state, problems = "stale", (f"{file.failure} Its last good version is searched.", *problems)
    elif file.failure:
        state, problems = "failed", (file.failure,)
    return FileStatus(file.path, state, file.size, problems)


def _overall(files: tuple[FileStatus, ...]) -> SourceState:
    if all(file.status == "indexed" for file in files):
        return "indexed"
    return "partial" if any(file.passages for file in files) else "failed"
