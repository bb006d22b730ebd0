"""Stores, their sources, and search. Sources are read in the background."""

from typing import Annotated, Literal

from fastapi import Query, UploadFile

from cloison.errors import CloisonError, warn_of
from cloison.knowledge import listing
from cloison.knowledge.listing import Excerpt, SourceSummary, StoreSummary
from cloison.knowledge.results import FileChange, FileStatus, Passage
from cloison.language.validation import require_text
from cloison.ops import files as file_ops
from cloison.ops import knowledge
from cloison.ops.files import IfExists, Workspace
from cloison.web.api.shapes import (
    LARGEST_UPLOAD,
    PAGE_SIZE,
    Done,
    Given,
    Limit,
    Offset,
    Shown,
    Slice,
    profile_router,
)
from cloison.web.callers import Owning, Reading
from cloison.web.files import name_of, typed_path

router = profile_router("Knowledge")

Scope = Annotated[list[str] | None, Query()]


class SourceWork(Shown):
    store: str
    source: str
    state: Literal["waiting", "running", "failed"]
    done: int
    total: int
    """In files. 0 until they have been counted."""
    problem: str | None


class KnowledgeOverview(Shown):
    stores: list[StoreSummary]
    work: list[SourceWork]
    """Empty once all that was asked for has been read."""
    paused: bool
    synced: list[FileChange] | None
    """What the last sync has found so far. Null if this server has run none."""


class IndexedText(Slice[Excerpt]):
    offset: int
    total: int


class NewSource(Given):
    source: str
    """A URL, or the whole path of a file or a folder on the server."""
    store: str = "default"


class SyncWanted(Given):
    store: str | None = None
    """By default, every store of the profile's own."""
    source: str | None = None
    """As it is listed. By default, all of them."""


class EmbeddingSwitch(Given):
    paused: bool


@router.get("/knowledge")
def describe_knowledge(visit: Owning) -> KnowledgeOverview:
    """The profile's stores, their sources, and the work under way on them."""
    stores = visit.handles.stores
    statuses = stores.runner.statuses()
    work = [
        SourceWork(store=store, source=source, **vars(status))
        for (store, source), status in statuses.items()
        if status.state != "done"
    ]
    results = [status.result for status in statuses.values() if status.result]
    synced = [*dict.fromkeys(c for source in results for c in source.changes)] if results else None
    records = listing.stores_in(stores)
    return KnowledgeOverview(stores=records, work=work, paused=stores.is_paused(), synced=synced)


@router.get("/knowledge/sources")
def list_sources(
    visit: Owning, store: str | None = None, offset: Offset = 0, limit: Limit = PAGE_SIZE
) -> Slice[SourceSummary]:
    """Store by store, the latest added first."""
    found = listing.sources_in(visit.handles.stores, store, offset, limit + 1)
    return Slice[SourceSummary].of(found, limit)


@router.post("/knowledge/sources", status_code=202)
def add_source(visit: Owning, new: NewSource) -> Done:
    """Add a file, a folder or a web page to a store. It is read in the background."""
    source = require_text(new.source, "The source").strip()
    if not source.lower().startswith(("http://", "https://")):
        source = str(typed_path(source, or_else=", or with https:// for a web page"))
    knowledge.add_in_background(visit.handles, visit.actor, [source], new.store)
    return Done(receipt=f"Reading {source}.")


@router.post("/knowledge/uploads", status_code=202, max_body_size=LARGEST_UPLOAD)
def upload_sources(
    visit: Owning, files: list[UploadFile], store: str = "default", if_exists: IfExists = "keep"
) -> Done:
    """They are kept in the workspace's `uploads/`. If the store has an earlier version of one,
    `if_exists` says to `keep` both, to `replace` it, or to `ask`, by a 409."""
    stores, workspace = visit.handles.stores, Workspace(visit.handles)
    stores.writable(store)  # A wrong store is refused before any file is kept.
    kept, refusals = [], list[CloisonError]()
    for file in files:
        try:
            name, data = name_of(file), file.file.read()
            path = file_ops.upload(visit.handles, visit.actor, name, data, if_exists, store)
            kept.append(workspace.file(path))
        except CloisonError as error:
            refusals.append(error)
    if kept:
        knowledge.add_in_background(visit.handles, visit.actor, list(map(str, kept)), store)
    file_ops.refuse_if_taken(refusals)
    if not kept:
        raise refusals[0]
    warn_of(map(str, refusals))
    what = f"{len(kept):,} files" if kept[1:] else kept[0].name
    return Done(receipt=f"Added {what} to {store}.")


@router.delete("/knowledge/sources")
def remove_source(visit: Owning, store: str, source: str) -> Done:
    """Its files are left as they are."""
    knowledge.remove(visit.handles, visit.actor, source, store)
    return Done(receipt=f"{source} is not in {store} any more.")


@router.delete("/knowledge/stores/{store}")
def remove_store(visit: Owning, store: str) -> Done:
    """Its files are left as they are."""
    knowledge.remove_store(visit.handles, visit.actor, store)
    return Done(receipt=f"Removed the store {store}. Its files are untouched.")


@router.post("/knowledge/sync", status_code=202)
def sync_sources(visit: Owning, wanted: SyncWanted) -> Done:
    """Read what has changed, and fetch URLs again."""
    count = knowledge.sync_in_background(visit.handles, visit.actor, wanted.store, wanted.source)
    return Done(receipt="Looking for changes." if count else "Nothing to sync yet.")


@router.put("/knowledge/embedding")
def switch_embedding(visit: Owning, switch: EmbeddingSwitch) -> Done:
    """While it is paused, new passages are found by keyword only."""
    knowledge.set_paused(visit.handles, visit.actor, paused=switch.paused)
    return Done(receipt="Paused." if switch.paused else "Resumed.")


@router.get("/knowledge/files")
def list_source_files(
    visit: Owning, store: str, source: str, offset: Offset = 0, limit: Limit = PAGE_SIZE
) -> Slice[FileStatus]:
    """Those with a problem first."""
    found = listing.files_in(visit.handles.stores, store, source, offset, limit + 1)
    return Slice[FileStatus].of(found, limit)


@router.get("/knowledge/text")
def read_indexed_text(
    visit: Owning,
    source: str,
    store: str | None = None,
    locator: str = "",
    offset: Annotated[int | None, Query(ge=0, le=2**31)] = None,
    limit: Limit = PAGE_SIZE,
) -> IndexedText:
    """The document that a passage cites. With no `offset`, the slice that holds `locator`."""
    found = listing.text_of(visit.handles.stores, store, source, locator, offset, limit)
    items = found.excerpts
    more = found.offset + limit < found.total
    return IndexedText(items=items, more=more, offset=found.offset, total=found.total)


@router.get("/knowledge/search")
def search_knowledge(
    visit: Reading, q: str, store: Scope = None, limit: Limit = 10
) -> list[Passage]:
    """`store` may be repeated, and may be `workspace` or `memory`."""
    return visit.profile.knowledge.search(q, limit, store=store)


@router.get("/knowledge/lookup")
def look_up_rows(
    visit: Reading, key: str, store: Scope = None, offset: Offset = 0, limit: Limit = PAGE_SIZE
) -> Slice[Passage]:
    """The rows of tables that have exactly this key."""
    rows = visit.profile.knowledge.lookup(key, store=store)[offset : offset + limit + 1]
    return Slice[Passage].of(rows, limit)
