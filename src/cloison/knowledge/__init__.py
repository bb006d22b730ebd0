"""The knowledge base: named stores of documents, searched on purpose and cited."""

import os
from collections.abc import Callable, Iterable, Sequence

from cloison.errors import InputError, warn_of
from cloison.knowledge import search
from cloison.knowledge.results import Passage, Source
from cloison.knowledge.stores import Stores
from cloison.knowledge.sync import Progress, unreported
from cloison.language.validation import require_count, require_text
from cloison.search.query import Query
from cloison.storage.database import retried_if_discarded

__all__ = ["Knowledge", "Passage", "Source"]

_MOST_WARNINGS = 5

_Given = str | os.PathLike[str]
_Scope = str | Sequence[str] | None


class Knowledge:
    """Get it from `Profile.knowledge`.

    Where `store` is optional, it is every store by default. To search or look up, it may also be
    several names, "workspace", or "memory" (the resident files and the journal).
    """

    def __init__(self, wired: Callable[[], Stores]) -> None:
        self._wired = wired

    def add(
        self, source: _Given, store: str = "default", *, progress: Progress = unreported
    ) -> Source:
        """Index a file, a folder or a URL where it is. Its words can be searched on return.

        A source that cannot be reached raises. A file that cannot be read is listed, and warns.
        """
        stores = self._wired()
        name, writable = stores.source_name(_written(source)), stores.writable(store)
        added = retried_if_discarded(writable.add)(name, progress)
        _warn(added.problems())
        return added

    def search(self, query: str, k: int = 5, *, store: _Scope = None) -> list[Passage]:
        """The `k` best passages. A row that the query names by its key comes first."""
        stores, k = self._wired(), require_count(k, "k")
        asked = Query(require_text(query, "The query", may_be_empty=True), stores.means.embedder)
        with stores.means.background.held():
            found = search.search(stores.scope(_some(store)), asked, k)
        _warn(asked.warnings)
        return found

    def lookup(self, key: str, *, store: _Scope = None) -> list[Passage]:
        """The rows that have exactly this key. With no `store`, the wiki's tables count too."""
        stores, notices = self._wired(), list[str]()
        with stores.means.background.held():
            rows = search.lookup(
                stores.scope(_some(store)), require_text(key, "The key"), notices.append
            )
        _warn(notices)
        return rows

    def sync(self, *, store: str | None = None, progress: Progress = unreported) -> list[Source]:
        """Read what has changed in each source, and fetch each URL again."""
        synced = self._wired().sync(store, progress)
        _warn(problem for source in synced for problem in source.problems())
        return synced

    def sources(self, *, store: str | None = None) -> list[Source]:
        """Each source with the status of its files, as they were when last read."""
        notices = list[str]()
        listed = self._wired().sources(store, notices.append)
        _warn(notices)
        return listed

    def remove(self, source: _Given, *, store: str | None = None) -> list[str]:
        """Take a source out, and leave its files as they are. Returns the stores that had it."""
        return self._wired().remove(_written(source), store)

    def pause(self) -> None:
        """Embed no more passages, in any process, until `resume`. Keyword search goes on."""
        self._wired().set_paused(True)

    def resume(self) -> None:
        self._wired().set_paused(False)

    @property
    def paused(self) -> bool:
        return self._wired().is_paused()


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
