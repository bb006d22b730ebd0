"""Adding, syncing and removing sources for a caller who does not wait for them to be read."""

from collections.abc import Sequence
from functools import partial

from cloison.errors import NotFoundError, choices
from cloison.knowledge.own_stores import OwnStore
from cloison.knowledge.stores import Stores
from cloison.storage.background import Progress
from cloison.storage.database import retried_if_discarded


@retried_if_discarded
def add(stores: Stores, name: str, given: Sequence[str]) -> None:
    """Each is refused or listed at once, so that none is lost if the process stops."""
    store, sources = stores.writable(name), list(map(stores.source_name, given))
    store.enlist(sources)
    for source in sources:
        _start(stores, store, source)


def sync(stores: Stores, name: str | None, only: str | None) -> int:
    """Returns how many sources will be looked at."""
    listed = [(store, source) for store in stores.own(name) for source in store.listed()]
    sources = [(store, source) for store, source in listed if only in (None, source)]
    if only is not None and not sources:
        raise NotFoundError(f"{only} is not among the sources. Add it again.")
    for store, source in sources:
        _start(stores, store, source)
    return len(sources)


@retried_if_discarded
def remove(stores: Stores, name: str, source: str | None) -> None:
    """One source, or the whole store."""
    store = stores.writable(name)
    if not (known := store.listed()):
        raise NotFoundError(f"There is no store {name!r}. {choices(name, stores.all())}")
    if source is not None and source not in known:
        raise NotFoundError(f"{source} is not in {name!r}. {choices(source, known)}")
    chosen = known if source is None else [source]
    for unwanted in chosen:
        stores.runner.cancel((name, unwanted))
    store.remove(*chosen)


@retried_if_discarded
def follow_deletion(stores: Stores, file: str) -> None:
    """`file` is named as a source would be. It leaves each store that holds it, or its folder."""
    for store in stores.own():
        for source in store.listed():
            if source == file:
                remove(stores, store.name, source)
            elif file.startswith(f"{source.rstrip('/')}/"):
                _start(stores, store, source)


def _start(stores: Stores, store: OwnStore, source: str) -> None:
    stores.runner.submit((store.name, source), partial(_read, store, source))


@retried_if_discarded
def _read(store: OwnStore, source: str, progress: Progress) -> None:
    store.sync_one(source, progress)
