"""What the stores hold, a page at a time, however many files they have."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from cloison.errors import NotFoundError, StorageError, warn_of
from cloison.knowledge import tables
from cloison.knowledge.results import FileStatus, SourceState
from cloison.knowledge.store import OwnStore, Store, file_status
from cloison.knowledge.stores import Stores
from cloison.storage.database import DiscardedError, Transaction, retried_if_discarded


@dataclass(frozen=True)
class StoreSummary:
    name: str
    mounted: bool
    sources: int
    passages: int = 0
    unembedded: int = 0
    problem: str | None = None


@dataclass(frozen=True)
class SourceSummary:
    name: str
    store: str
    status: SourceState
    problem: str | None
    is_folder: bool = False
    files: int = 0
    troubled: int = 0
    passages: int = 0


@dataclass(frozen=True)
class Excerpt:
    locator: str
    text: str


@dataclass(frozen=True)
class Pages:
    excerpts: list[Excerpt]
    offset: int
    total: int


@retried_if_discarded
def stores_in(stores: Stores) -> list[StoreSummary]:
    """Like a search, it takes up the embedding that an earlier process left."""
    summaries = list(map(_store_summary, stores.all().values()))
    for summary in summaries:
        if summary.unembedded and not (summary.problem or stores.runner.statuses()):
            stores.writable(summary.name).embed_in_background()
    return summaries


@retried_if_discarded
def sources_in(stores: Stores, name: str | None, offset: int, limit: int) -> list[SourceSummary]:
    """Store by store, the latest added first."""
    chosen = stores.scope(name).stores
    listed = [(store, source) for store in chosen for source in reversed(store.listed())]
    return [
        summary
        for store, pairs in groupby(listed[offset : offset + limit], lambda pair: pair[0])
        for summary in _source_summaries(store, [source for _, source in pairs])
    ]


@retried_if_discarded
def files_in(stores: Stores, name: str, source: str, offset: int, limit: int) -> list[FileStatus]:
    """Those with a problem first."""
    [store] = stores.scope(name).stores
    if source not in store.listed():
        raise NotFoundError(f"{source} is not in {name!r}. It may have been removed: add it again.")
    with store.reading() as tx:
        return list(map(file_status, tables.worst_files(tx, source, offset, limit)))


@retried_if_discarded
def text_of(
    stores: Stores, name: str | None, path: str, locator: str, offset: int | None, limit: int
) -> Pages:
    """A document as it is indexed. With no `offset`, the page that holds `locator`."""
    for store in stores.scope(name).stores:
        store.make_ready()
        with store.reading() as tx:
            if (file := tables.file_at(tx, path)) is None:
                continue
            if offset is None:
                offset = _place(tx, file, locator) // limit * limit
            rows = tables.passages_of(tx, file, offset, limit)
            return Pages([Excerpt(*row) for row in rows], offset, tables.size_of(tx, file))
    raise NotFoundError(
        f"{path} is not among the documents of {repr(name) if name else 'this profile'}. "
        "It may have been moved or removed: add it again."
    )


def _place(tx: Transaction, file: int, locator: str) -> int:
    place = tables.place_of(tx, file, locator) if locator else 0
    if place is None:
        warn_of([f"The document has no part {locator!r} any more, so it is shown from its start."])
    return place or 0


def _store_summary(store: Store) -> StoreSummary:
    summary = StoreSummary(store.name, not isinstance(store, OwnStore), len(store.listed()))
    try:
        with store.reading() as tx:
            summary = replace(summary, passages=tables.count_passages(tx))
        if not isinstance(store, OwnStore):
            return summary
        unembedded, problem = store.backlog()
    except DiscardedError:
        raise
    except StorageError as error:
        return replace(summary, problem=str(error))
    return replace(summary, unembedded=unembedded, problem=problem)


def _source_summaries(store: Store, names: Sequence[str]) -> list[SourceSummary]:
    try:
        with store.reading() as tx:
            return [_source_summary(tx, store.name, name) for name in names]
    except DiscardedError:
        raise
    except StorageError as error:
        return [SourceSummary(name, store.name, "unavailable", str(error)) for name in names]


def _source_summary(tx: Transaction, store: str, name: str) -> SourceSummary:
    stage, problem = tables.stage_of(tx, name)
    files, troubled, passages = tables.tally(tx, name)
    status: SourceState = "indexed" if not troubled else "partial" if passages else "failed"
    if stage != "read" or problem:
        status = "unavailable" if problem else "unfinished"
    is_folder = tables.folder_of(tx, name) is not None
    if troubled and not (is_folder or problem):
        problem = " ".join(file_status(tables.worst_files(tx, name, 0, 1)[0]).problems)
    return SourceSummary(name, store, status, problem, is_folder, files, troubled, passages)
