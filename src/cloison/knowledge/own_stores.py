"""The stores that a profile keeps up itself."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import filterfalse

from cloison.clock import Clock
from cloison.errors import (
    CloisonError,
    InputError,
    ModelError,
    NotFoundError,
    StorageError,
    WallError,
)
from cloison.knowledge import tables
from cloison.knowledge.indexer import PassageIndex
from cloison.knowledge.manifest import Manifest, index_name, is_url
from cloison.knowledge.paths import Found, Places
from cloison.knowledge.results import Source
from cloison.knowledge.store import Store
from cloison.knowledge.sync import Progress, Sync, unreported
from cloison.search.embedder import Embedder
from cloison.search.query import Query
from cloison.storage.background import Background
from cloison.storage.database import Databases, DiscardedError, Transaction, WritableDatabase
from cloison.storage.tree import Tree

MOST_PASSAGES_A_SEARCH_EMBEDS = 16
"""So few take less time to embed than a warning takes to read."""

_EMPTIED = (
    "{} is now another folder, and empty, like the mount point of an absent disk, so its text "
    "was kept. Connect the disk, or use `cloison kb remove`."
)


@dataclass(frozen=True)
class Means:
    """What keeping an index takes."""

    databases: Databases
    places: Callable[[], Places]
    """Asked anew each time, since what other profiles use, or share, can change."""
    embedder: Embedder | None
    background: Background
    clock: Clock
    stopped: Callable[[], bool]


class KeptStore(Store):
    def __init__(self, name: str, means: Means) -> None:
        super().__init__(name)
        self._means = means
        self._indexer = None
        if (embedder := means.embedder) is not None:
            self._indexer = PassageIndex(
                self._database, embedder, means.background, means.clock, means.stopped
            )

    def embed(self, progress: Progress) -> int:
        counted = partial(progress, f"vectors of {self.name}")
        return self._indexer.finish(counted) if self._indexer else 0

    def backlog(self) -> tuple[int, str | None]:
        """How many passages wait for their vectors, and why the last attempt failed, if it did."""
        if not (self._indexer and (pending := self._indexer.pending())):
            return 0, None
        return pending, self._indexer.last_error()

    def embed_in_background(self) -> None:
        if self._indexer:
            self._indexer.catch_up_in_background()

    def _database(self) -> WritableDatabase:
        return self._means.databases.cache(index_name(self.name), tables.SCHEMA)

    def _embed_for_search(self, query: Query) -> None:
        with self.reading() as tx:
            mirror = self.mirror(tx, query)
            being_written = any(stage == "reading" for stage, _ in tables.sources(tx).values())
        if not (self._indexer and mirror and mirror.missing):
            return
        try:
            if mirror.missing > self._indexer.pending():  # Another model has the same name.
                self._indexer.drop_misshapen()
            if not being_written and mirror.missing <= MOST_PASSAGES_A_SEARCH_EMBEDS:
                self.embed(unreported)
                return
            if mirror.changing_over and not being_written:
                self._indexer.change_over(query.warn)
            self.embed_in_background()
        except DiscardedError:
            raise
        except (ModelError, StorageError) as error:  # Keywords still find them.
            query.warn(str(error))


class OwnStore(KeptStore):
    """The files, folders and URLs that the owner added under one name."""

    def __init__(self, manifest: Manifest, means: Means) -> None:
        super().__init__(manifest.store, means)
        self._manifest = manifest

    def listed(self) -> list[str]:
        return self._manifest.sources()

    def add(self, source: str, progress: Progress) -> Source:
        """What is missing or beyond the wall is refused, and leaves no trace."""
        places = self._means.places()
        if is_url(source):
            self._manifest.fetch(source)
        else:
            places.admit(source)
        self._manifest.add(source)
        return self._sync(source, places, progress)

    def enlist(self, sources: Sequence[str]) -> None:
        """List them as being read, which keeps a search from reading them itself."""
        places = self._means.places()
        for path in filterfalse(is_url, sources):
            places.admit(path)
        self._manifest.add(*sources)
        with self._database().write() as tx:
            for source in set(sources) - tables.sources(tx).keys():
                tables.mark(tx, source, "reading")

    def remove(self, *sources: str) -> None:
        self._manifest.remove(*sources)
        self.drop_unlisted()

    def sync_one(self, source: str, progress: Progress) -> Source:
        try:
            return self._sync(source, self._means.places(), progress, refetch=True)
        finally:
            if source not in self.listed():  # It was removed meanwhile, and its copy came after.
                self.remove(source)

    def sync(self, progress: Progress) -> list[Source]:
        self.drop_unlisted()
        places = self._means.places()
        return [self._sync(name, places, progress, refetch=True) for name in self.listed()]

    def catch_up(self, progress: Progress, *, resume: bool) -> None:
        """Follow the manifest: after a hand edit, an upgrade, or the loss of the cache."""
        stages, wanted = self.drop_unlisted(), ("outdated", "reading") if resume else ("outdated",)
        if unread := [name for name in self.listed() if stages.get(name, "outdated") in wanted]:
            places = self._means.places()
            for name in unread:
                self._sync(name, places, progress)

    def make_ready(self, query: Query | None = None) -> None:
        self.catch_up(unreported, resume=False)
        if query:
            self._embed_for_search(query)

    def drop_unlisted(self) -> dict[str, tables.Stage]:
        """Returns the stage of each source that the index had."""
        cache = self._database()
        # The index first: a source that is being added is in the manifest before it is there.
        with cache.read() as tx:
            stages = {name: stage for name, (stage, _) in tables.sources(tx).items()}
        if unlisted := stages.keys() - self.listed():
            with cache.write() as tx:
                for name in unlisted:
                    tables.drop_source(tx, name)
                tables.drop_unused_vectors(tx)
        return stages

    def _sync(
        self, name: str, places: Places, progress: Progress, *, refetch: bool = False
    ) -> Source:
        found, problem = self._page(name, refetch) if is_url(name) else self._files(name, places)
        sync = Sync(self._database(), name, self._means.background.give_way, keeps_old_text=True)
        updated, removed = sync.run(found, problem, progress)
        self.embed_in_background()
        with self.reading() as tx:
            return replace(self._source(tx, name), updated=updated, removed=removed)

    def _files(self, name: str, places: Places) -> tuple[Found | None, str | None]:
        """A source that is out of reach keeps its text. One that is beyond the wall does not."""
        try:
            found = places.find(name)
        except WallError as error:
            return Found(), str(error)
        except CloisonError as error:
            return None, str(error)
        with self.reading() as tx:
            is_another = found.folder != tables.folder_of(tx, name)
            if is_another and not found.files and tables.holds_text(tx, name):
                return None, _EMPTIED.format(name)
        return found, None

    def _page(self, url: str, refetch: bool) -> tuple[Found | None, str | None]:
        problem = None
        try:
            if refetch:
                self._manifest.fetch(url)
        except (InputError, WallError) as error:
            problem = str(error)
        copy = next(iter(Tree(self._manifest.copies(url)).list().files.values()), None)
        if copy is None:
            return None, problem or f"{url} has not been fetched. Run `cloison kb sync`."
        return Found({url: copy}), problem


class LiveStore(KeptStore):
    """Some of the profile's own files, searched as they are at that moment."""

    def __init__(self, name: str, sources: Sequence[str], means: Means) -> None:
        super().__init__(name, means)
        self._sources = list(sources)

    def listed(self) -> list[str]:
        return self._sources

    def _database(self) -> WritableDatabase:
        place = self._means.databases.of_live_cache(index_name(self.name))
        return WritableDatabase(place, tables.SCHEMA)

    def make_ready(self, query: Query | None = None) -> None:
        places = self._means.places()
        for name in self._sources:
            try:
                found = places.find(name)
            except NotFoundError:
                found = Found()
            except CloisonError as error:
                found = Found(refused={name: str(error)})
            sync = Sync(self._database(), name, lambda: None, keeps_old_text=False)
            sync.run(found, None, unreported)
        if query:
            self._embed_for_search(query)

    def gaps(self, tx: Transaction) -> Iterator[str]:
        """No `kb list` shows these files, so a search has to say what it could not read."""
        return iter(tables.failures(tx))
