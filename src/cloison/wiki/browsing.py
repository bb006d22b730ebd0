"""The wiki as someone leafs through it: by date, by folder, by tag and by name."""

from collections import Counter

from cloison.language.markdown import WIKI, Link
from cloison.storage.errands import Errand
from cloison.wiki import Wiki
from cloison.wiki.catalog import Card, Catalog

MOST_NOTES_INDEXED_AT_ONCE = 100
"""With more than this to read, a caller who can show progress had better not wait."""

_INDEXING = "indexing"


def indexing(wiki: Wiki) -> Errand | None:
    """The work to wait for, started if need be. A failure is told once, then tried again."""
    if errand := wiki.errands.all().get(_INDEXING):
        if errand.problem:
            wiki.errands.drop(_INDEXING)
        return errand
    if (behind := wiki.count_unindexed()) <= MOST_NOTES_INDEXED_AT_ONCE:
        wiki.index()  # Once the catalog has written to the index, every note would need a look.
        return None
    wiki.errands.start(_INDEXING, wiki.index)
    return Errand(total=behind)


def recent(wiki: Wiki, tag: str = "", folder: str = "") -> list[Card]:
    """The most recently changed first. A folder includes those under it."""
    cards, prefix = wiki.catalog().cards, f"{folder.strip('/')}/" if folder else ""
    paths = wiki.tagged(tag) if tag else cards
    chosen = (cards[path] for path in paths if path.startswith(prefix) and path in cards)
    return sorted(chosen, key=lambda card: (-card.modified, card.path))


def folders(catalog: Catalog, parent: str = "") -> dict[str, int]:
    """Those directly in `parent`, each with the number of notes under it."""
    prefix = f"{parent.strip('/')}/" if parent else ""
    inside = (p[len(prefix) :].partition("/") for p in catalog.cards if p.startswith(prefix))
    counts = Counter(prefix + top for top, slash, _ in inside if slash)
    return {folder: counts[folder] for folder in sorted(counts, key=str.casefold)}


def meanings(catalog: Catalog, name: str, source: str = "") -> tuple[list[str], Link]:
    """The files that a path, or what stands in a [[link]] of `source`, may mean."""
    if name in catalog.cards and not source:
        return [name], Link(name)
    link = Link.parse(name.strip().removeprefix("[[").removesuffix("]]"))
    for reading in (Link(name), link, Link(link.target.removeprefix(WIKI), link.anchor)):
        if found := catalog.resolve(reading.target, source):
            return found, reading
    return [], link
