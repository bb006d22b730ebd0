"""The wiki as someone leafs through it: by date, by folder, by tag and by name."""

import time
from collections import Counter
from functools import partial

from cloison.language.markdown import WIKI, Link
from cloison.storage.background import Progress, WorkStatus
from cloison.wiki import Wiki
from cloison.wiki.catalog import Catalog, NoteInfo

MOST_NOTES_INDEXED_AT_ONCE = 100
"""With more than this to read, a caller who can show progress had better not wait."""

_INDEXING = "indexing"
_PAUSE_SECONDS = 0.12
"""SQLite lets a waiting writer try every 0.1 s, so one that waits gets its turn between batches."""


def index_in_background(wiki: Wiki) -> WorkStatus[None] | None:
    """Start on the notes if too many are left to wait for, and say how many. Otherwise None.

    The status holds the last attempt's failure, if it had one.
    """
    if (behind := wiki.count_unindexed()) <= MOST_NOTES_INDEXED_AT_ONCE:
        return None
    if not (last := wiki.runner.status(_INDEXING)).running:
        wiki.runner.submit(_INDEXING, partial(_index, wiki))
    return WorkStatus(total=behind, problem=last.problem)


def indexing(wiki: Wiki) -> WorkStatus[None] | None:
    """The work that a page must wait for. A failure is told once, then tried again."""
    if (status := wiki.runner.status(_INDEXING)).problem:
        wiki.runner.cancel(_INDEXING)
    if status.running or status.problem:
        return status
    if not (started := index_in_background(wiki)):
        wiki.index()  # Once the catalog has written to the index, every note would need a look.
    return started


def _index(wiki: Wiki, progress: Progress) -> None:
    def paced(done: int, total: int) -> None:
        progress("notes", done, total)
        time.sleep(_PAUSE_SECONDS)

    wiki.catalog()  # The titles first: they are quick, and every call needs them.
    wiki.index(paced)


def recent(wiki: Wiki, tag: str = "", folder: str = "") -> list[NoteInfo]:
    """The most recently changed first. A folder includes those under it."""
    notes, prefix = wiki.catalog().notes, f"{folder.strip('/')}/" if folder else ""
    paths = wiki.tagged(tag) if tag else notes
    chosen = (notes[path] for path in paths if path.startswith(prefix) and path in notes)
    return sorted(chosen, key=lambda note: (-note.modified, note.path))


def folders(catalog: Catalog, parent: str = "") -> dict[str, int]:
    """Those directly in `parent`, each with the number of notes under it."""
    prefix = f"{parent.strip('/')}/" if parent else ""
    inside = (p[len(prefix) :].partition("/") for p in catalog.notes if p.startswith(prefix))
    counts = Counter(prefix + top for top, slash, _ in inside if slash)
    return {folder: counts[folder] for folder in sorted(counts, key=str.casefold)}


def meanings(catalog: Catalog, name: str, source: str = "") -> tuple[list[str], Link]:
    """The files that a path, or what stands in a [[link]] of `source`, may mean."""
    if name in catalog.notes and not source:
        return [name], Link(name)
    link = catalog.meant(Link.parse(name.strip().removeprefix("[[").removesuffix("]]")), source)
    for reading in (Link(name), link, Link(link.target.removeprefix(WIKI), link.anchor)):
        if found := catalog.resolve(reading.target, source):
            return found, reading
    return [], link
