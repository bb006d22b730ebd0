"""Indexing that a client does not wait for."""

import time
from collections.abc import Callable
from functools import partial

from cloison.levels.reference.wiki import Wiki
from cloison.levels.reference.wiki.browsing import MOST_NOTES_INDEXED_AT_ONCE
from cloison.profile import Profile

_ERRAND = "indexing for a client"
_PAUSE_SECONDS = 0.12
"""SQLite lets a waiting writer try every 0.1 s, so one that waits gets its turn between batches."""


def resume(profile: Profile) -> None:
    """Take up whatever was left to index. No model is loaded unless something waits for one."""
    levels = profile.handles().levels
    notes_behind(levels.reference.wiki)
    if (writer := levels.banks.writable) and writer.indexer:
        writer.indexer.continue_in_background()
    levels.banks.change_over_in_background()
    levels.reference.stores.embed_in_background()


def notes_behind(wiki: Wiki) -> str | None:
    """The warning, if too many notes are left for a search to read. They are then set going."""
    if (behind := wiki.count_unindexed()) <= MOST_NOTES_INDEXED_AT_ONCE:
        return None
    errand = wiki.errands.all().get(_ERRAND)
    failure = f" The last attempt failed. {errand.problem}" if errand and errand.problem else ""
    if failure or not errand:
        wiki.errands.start(_ERRAND, partial(_index, wiki))
    return (
        f"This result is partial: {behind:,} notes are still being indexed. They were not "
        f"searched, nor were the tables of any note. Search again shortly.{failure}"
    )


def _index(wiki: Wiki, progress: Callable[[int, int], None]) -> None:
    def paced(done: int, total: int) -> None:
        progress(done, total)
        time.sleep(_PAUSE_SECONDS)

    wiki.catalog()  # The titles first: they are quick, and every call needs them.
    wiki.index(paced)
