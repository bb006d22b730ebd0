"""Operations on a profile's knowledge stores, and `Profile.knowledge`, which calls them."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial

from cloison.context.origins import DETACHED
from cloison.conversations.transcript import ATTACHED
from cloison.errors import InputError, NotFoundError, choices, warn_of
from cloison.handles import Handles
from cloison.knowledge import search
from cloison.knowledge.manifest import STORES, index_name, is_attached, manifest_file
from cloison.knowledge.results import Passage, Source
from cloison.knowledge.store import OwnStore
from cloison.knowledge.stores import Stores
from cloison.knowledge.sync import unreported
from cloison.language.validation import require_count, require_text
from cloison.review_policy import AS_OWNER, Actor
from cloison.search.query import Query
from cloison.storage.background import Progress
from cloison.storage.change import Operation
from cloison.storage.database import retried_if_discarded

_MOST_WARNINGS = 5

_Given = str | os.PathLike[str]
_Scope = str | Sequence[str] | None


def add(
    handles: Handles, actor: Actor, source: _Given, store: str, progress: Progress = unreported
) -> Source:
    """Index a file, a folder or a URL where it is, and wait until its words can be searched."""
    actor.require_owner("add a source")
    name, writable = handles.stores.source_name(_written(source)), handles.stores.writable(store)
    added = retried_if_discarded(writable.add)(name, progress)
    _warn(added.problems())
    return added


@retried_if_discarded
def add_in_background(handles: Handles, actor: Actor, sources: Sequence[str], store: str) -> None:
    """Refuse or list each source at once, so that none is lost if the process stops."""
    actor.require_owner("add a source")
    stores = handles.stores
    writable, names = stores.writable(store), list(map(stores.source_name, sources))
    writable.add_unread(names)
    for name in names:
        _start(stores, writable, name)


def sync(
    handles: Handles, actor: Actor, store: str | None, progress: Progress = unreported
) -> list[Source]:
    """Read what has changed in each source, and fetch each URL again."""
    actor.require_owner("sync a store")
    synced = handles.stores.sync(store, progress)
    _warn(problem for source in synced for problem in source.problems())
    return synced


def sync_in_background(handles: Handles, actor: Actor, store: str | None, only: str | None) -> int:
    """Start syncing every source, or `only` one. Returns how many will be looked at."""
    actor.require_owner("sync a store")
    listed = [(own, source) for own in handles.stores.own(store) for source in own.listed()]
    sources = [(own, source) for own, source in listed if only in (None, source)]
    if only is not None and not sources:
        raise NotFoundError(f"{only} is not among the sources. Add it again.")
    runner = handles.stores.runner
    for key, status in runner.statuses().items():
        if status.state == "done":  # The report of the sync before.
            runner.cancel(key)
    for own, source in sources:
        runner.submit((own.name, source), partial(retried_if_discarded(own.sync_one), source))
    return len(sources)


def remove(handles: Handles, actor: Actor, source: _Given, store: str | None) -> list[str]:
    """Take a source out, and leave its files as they are. Returns the stores that had it."""
    actor.require_owner("remove a source")
    before = {own.name: own.listed() for own in handles.stores.own(store)}
    holders = handles.stores.remove(_written(source), store)
    for name in holders:
        _follow_detaching(handles, name, before[name])
    return holders


@retried_if_discarded
def remove_store(handles: Handles, actor: Actor, store: str) -> None:
    """Take every source out of a store, and leave their files as they are."""
    actor.require_owner("remove a store")
    stores = handles.stores
    if not (sources := (writable := stores.writable(store)).listed()):
        raise NotFoundError(f"There is no store {store!r}. {choices(store, stores.all())}")
    for source in sources:
        stores.runner.cancel((store, source))
    writable.remove(*sources)
    _follow_detaching(handles, store, sources)


def set_paused(handles: Handles, actor: Actor, *, paused: bool) -> None:
    """Stop or resume the embedding of passages, in every process. Keyword search goes on."""
    actor.require_owner("pause or resume embedding")
    handles.stores.set_paused(paused)


@retried_if_discarded
def follow_deletion(handles: Handles, file: str) -> None:
    """Take a deleted file, named as a source would be, out of each store and each transcript."""
    stores = handles.stores
    for store in stores.own():
        for source in store.listed():
            if source == file:
                stores.remove(source, store.name)
                _follow_detaching(handles, store.name, [source])
            elif file.startswith(f"{source.rstrip('/')}/"):
                _start(stores, store, source)
    if transcripts := handles.conversations.eraser():
        transcripts.drop_document(file, None, DETACHED)


def follow_replacement(handles: Handles, file: str, *, but: str | None) -> None:
    """Have each store that holds a file read it again, `but` one that its caller sees to."""
    for store in handles.stores.own():
        for source in store.listed():
            if f"{file}/".startswith(f"{source.rstrip('/')}/") and store.name != but:
                _start(handles.stores, store, source)
            if source == file and is_attached(store.name):
                _drop_from_transcripts(handles, store.name, file)


def _follow_detaching(handles: Handles, store: str, had: Sequence[str]) -> None:
    """Erase what a conversation keeps of the sources that its own store no longer has."""
    if not is_attached(store):
        return
    left = handles.stores.writable(store).listed()
    for source in set(had).difference(left):
        _drop_from_transcripts(handles, store, source)
    if not left:
        handles.databases.of_cache(index_name(store)).erase()
        with suppress(NotFoundError):
            conversation = handles.conversations.get(store.removeprefix(ATTACHED))
            others = [name for name in conversation.stores if name != store]
            handles.conversations.set_stores(conversation.id, others)


def _drop_from_transcripts(handles: Handles, store: str, source: str) -> None:
    if transcripts := handles.conversations.eraser():
        transcripts.drop_document(source, f"store:{store}", DETACHED)


@retried_if_discarded
def follow_undo(handles: Handles, undo: Operation) -> None:
    """Read the sources that an undo put back in a store, and drop those that it took out."""
    for change in undo.changes:
        name = change.file.removeprefix(f"{STORES}/").partition("/")[0]
        if change.file == manifest_file(name):
            store, back = handles.stores.writable(name), set(map(str.strip, change.lines()[1]))
            store.drop_unlisted()
            for source in filter(back.__contains__, store.listed()):
                _warn(store.sync_one(source, unreported).problems())


def _start(stores: Stores, store: OwnStore, source: str) -> None:
    with stores.runner.lock:
        if stores.runner.status((store.name, source)).state == "done":
            stores.runner.cancel((store.name, source))
        stores.runner.submit((store.name, source), partial(_read, store, source))


@retried_if_discarded
def _read(store: OwnStore, source: str, progress: Progress) -> None:
    store.sync_one(source, progress)


class Knowledge:
    """Get it from `Profile.knowledge`.

    Where `store` is optional, it is every store by default. To search or look up, it may also be
    several names, "workspace", or "memory" (the resident files and the journal).
    """

    def __init__(self, wired: Callable[[], Handles]) -> None:
        self._wired = wired

    def add(
        self, source: _Given, store: str = "default", *, progress: Progress = unreported
    ) -> Source:
        """Index a file, a folder or a URL where it is. Its words can be searched on return.

        A source that cannot be reached raises. A file that cannot be read is listed, and warns.
        """
        return add(self._wired(), AS_OWNER, source, store, progress)

    def search(self, query: str, k: int = 5, *, store: _Scope = None) -> list[Passage]:
        """The `k` best passages. A row that the query names by its key comes first."""
        stores, k = self._wired().stores, require_count(k, "k")
        asked = Query(
            require_text(query, "The query", may_be_empty=True), stores.resources.embedder
        )
        with stores.resources.background.held():
            found = search.search(stores.scope(_some(store)), asked, k)
        _warn(asked.warnings)
        return found

    def lookup(self, key: str, *, store: _Scope = None) -> list[Passage]:
        """The rows that have exactly this key. With no `store`, the wiki's tables count too."""
        stores, notices = self._wired().stores, list[str]()
        with stores.resources.background.held():
            rows = search.lookup(
                stores.scope(_some(store)), require_text(key, "The key"), notices.append
            )
        _warn(notices)
        return rows

    def sync(self, *, store: str | None = None, progress: Progress = unreported) -> list[Source]:
        """Read what has changed in each source, and fetch each URL again."""
        return sync(self._wired(), AS_OWNER, store, progress)

    def sources(self, *, store: str | None = None) -> list[Source]:
        """Each source with the status of its files, as they were when last read."""
        notices = list[str]()
        listed = self._wired().stores.sources(store, notices.append)
        _warn(notices)
        return listed

    def remove(self, source: _Given, *, store: str | None = None) -> list[str]:
        """Take a source out, and leave its files as they are. Returns the stores that had it."""
        return remove(self._wired(), AS_OWNER, source, store)

    def pause(self) -> None:
        """Embed no more passages, in any process, until `resume`. Keyword search goes on."""
        set_paused(self._wired(), AS_OWNER, paused=True)

    def resume(self) -> None:
        set_paused(self._wired(), AS_OWNER, paused=False)

    @property
    def paused(self) -> bool:
        return self._wired().stores.is_paused()


def _written(source: _Given) -> str:
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"The source is a {type(source).__name__}. Pass one path or one URL.")
    return require_text(os.fspath(source), "The source")


def _some(store: _Scope) -> _Scope:
    if store in ([], ()):
        raise InputError("The list of stores is empty. Name some, or pass None for all of them.")
    return store


def _warn(messages: Iterable[str]) -> None:
    distinct = list(dict.fromkeys(messages))
    if (more := len(distinct) - _MOST_WARNINGS) > 1:
        distinct[_MOST_WARNINGS:] = [f"There are {more:,} more problems: see `cloison kb list`."]
    warn_of(distinct)
