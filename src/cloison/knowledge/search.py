"""One search or lookup, over the stores that were chosen."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from heapq import nlargest
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cloison.errors import InputError, ModelError, StorageError
from cloison.knowledge import drafts, keys, tables
from cloison.knowledge.cache import Mirror
from cloison.knowledge.results import Passage
from cloison.knowledge.store import Store
from cloison.knowledge.tables import Stored
from cloison.knowledge.windows import sentences
from cloison.language.markdown import WIKI
from cloison.search.keywords import SATURATION, Statistics
from cloison.search.query import Query
from cloison.search.terms import terms
from cloison.storage import postings
from cloison.storage.database import (
    DiscardedError,
    Transaction,
    read_together,
    retried_if_discarded,
)
from cloison.wiki import Wiki

Warn = Callable[[str], None]
_Open = Sequence[tuple[Store, Transaction]]


# Each signal runs from 0 to 1, and the weights add up to 1.
MEANING = 0.50  # the cosine of the passage's best window
KEYWORDS = 0.14  # BM25
ROOTS = 0.16  # the share of the query that it holds, forgiving word endings that stemming misses
PHRASES = 0.14  # words that follow each other in the query, and in the passage
ONE_SENTENCE = 0.06  # the share of the query that its best sentence holds

CANDIDATES = 25
"""By words, and as many by meaning."""
ROOT_LETTERS = 5
PHRASE_REACH = 3

Scores = dict[int, float]


@dataclass(frozen=True)
class Scope:
    stores: Sequence[Store]
    wiki: Wiki | None
    """Only its tables are read, and only for a key."""


@retried_if_discarded
def search(scope: Scope, query: Query, k: int) -> list[Passage]:
    """The rows that the query names by their key, then the best of the rest."""
    if not query.terms:
        return []
    unrelated = _unrelated(query) if scope.stores else 0
    in_notes = {key: _note_rows(scope.wiki, key, query.warn) for key in keys.named_in(query.gist)}
    with _reading(scope.stores, query, query.warn) as opened:
        meant = (key for key in in_notes if keys.is_meant(key, query.terms, _mentions(key, opened)))
        named = [_answering(key, opened, in_notes[key]) for key in meant]
        views = [View(store.name, tx, store.mirror(tx, query)) for store, tx in opened]
        ranked = rank(views, query, k, unrelated)
    for (store, _), view in zip(opened, views, strict=True):
        if view.mirror and view.mirror.missing:
            query.warn(store.degraded(view.mirror))
    rows = [row for found in named if len(found) <= keys.MOST_ROWS_NAMED for row in found]
    return _distinct([*_in_order_of(ranked, rows), *ranked])[:k]


@retried_if_discarded
def lookup(scope: Scope, key: str, warn: Warn) -> list[Passage]:
    if len(key) > keys.LONGEST_KEY or not keys.telling_term(key := keys.normalised(key)):
        raise InputError(
            f"A key has letters or digits, and at most {keys.LONGEST_KEY} characters. "
            "Give the content of one cell, or use search."
        )
    in_notes = _note_rows(scope.wiki, key, warn)
    with _reading(scope.stores, None, warn) as opened:
        return _answering(key, opened, in_notes)


@contextmanager
def _reading(stores: Sequence[Store], query: Query | None, warn: Warn) -> Iterator[_Open]:
    """The stores that can be read. What cannot be warns, or raises if there is nothing else."""
    ready, gaps = [], []
    for store in stores:
        try:
            store.make_ready(query)
            ready.append(store)
        except DiscardedError:
            raise
        except StorageError as error:
            gaps.append(str(error))
    with read_together(store.reading for store in ready) as txs:
        opened = list(zip(ready, txs, strict=True))
        gaps += [gap for store, tx in opened for gap in store.gaps(tx)]
        if gaps and all(tables.is_empty(tx) for _, tx in opened):
            raise StorageError(gaps[0])
        for gap in gaps:
            warn(gap)
        yield opened


def _mentions(key: str, opened: _Open) -> int:
    return sum(tables.count_holders(tx, keys.telling_term(key)) for _, tx in opened)


def _answering(key: str, opened: _Open, in_notes: Sequence[keys.Row]) -> list[Passage]:
    in_stores = [row for store, tx in opened for row in store.rows(tx, key)]
    return _distinct(keys.answering(key, [*in_stores, *in_notes]))


def _note_rows(wiki: Wiki | None, key: str, warn: Warn) -> list[keys.Row]:
    rows = []
    for note in wiki.holding(keys.telling_term(key)) if wiki else ():
        if not any("|" in line and key in keys.normalised(line) for line in note.text.split("\n")):
            continue
        try:
            found = drafts.read(note.text.encode(), note.path).drafts
        except InputError as error:
            warn(str(error))
            continue
        rows += [
            keys.Row(Passage(d.text, WIKI + note.path, d.locator, keys.EXACT_SCORE), d.cells)
            for d in found
        ]
    return rows


def _in_order_of(ranked: Sequence[Passage], rows: Sequence[Passage]) -> list[Passage]:
    """Among rows that a query names, the rest of the query decides."""
    scores = {_identity(passage): max(passage.score, 0) for passage in ranked}
    scored = (replace(row, score=row.score + scores.get(_identity(row), 0)) for row in rows)
    return sorted(scored, key=lambda row: -row.score)


def _distinct(passages: Iterable[Passage]) -> list[Passage]:
    """A file may be in two stores, or in a folder that was added as well."""
    first: dict[object, Passage] = {}
    for passage in passages:
        first.setdefault(_identity(passage), passage)
    return list(first.values())


def _identity(passage: Passage) -> tuple[str, str, str]:
    return passage.source, passage.locator, passage.text


def _unrelated(query: Query) -> float:
    from cloison.search.calibration import baseline

    try:
        return baseline(query.embedder) if query.embedder and query.vector is not None else 0
    except ModelError as error:
        query.warn(str(error))
        return 0


@dataclass(frozen=True)
class View:
    """One store, as it is for the length of a search."""

    store: str
    tx: Transaction
    mirror: Mirror | None


@dataclass(frozen=True)
class _Sought:
    """The query's terms in order, each with its share of the query's rarity."""

    shares: dict[str, float]

    @classmethod
    def of(cls, sought: Sequence[str], statistics: Statistics) -> "_Sought":
        total = sum(map(statistics.rarity, sought))
        return cls({term: statistics.rarity(term) / total for term in sought})

    def held_by(self, held: Sequence[str]) -> float:
        return sum(self.shares[term] for term in self.shares.keys() & held)

    def rooted_in(self, held: Sequence[str]) -> float:
        roots = set(map(_root, held))
        return sum(share for term, share in self.shares.items() if _root(term) in roots)

    def phrased_in(self, held: Sequence[str]) -> float:
        met = [(place, term) for place, term in enumerate(held) if term in self.shares]
        near = {(a, b) for (here, a), (there, b) in pairwise(met) if there - here <= PHRASE_REACH}
        return sum(min(map(self.shares.__getitem__, p)) for p in pairwise(self.shares) if p in near)


def rank(views: Sequence[View], query: Query, k: int, unrelated: float) -> list[Passage]:
    """All the candidates, best first. `unrelated` is the embedder's cosine for unrelated texts."""
    matches = [postings.fetch(view.tx, query.terms) for view in views]
    statistics = Statistics.of(matches)
    sought, passages = _Sought.of(query.terms, statistics), []
    by_words = [_bm25(found, statistics, sought) for found in matches]
    by_meaning = [_cosines(view, query, unrelated) for view in views]
    nearest = max((max(cosines.values(), default=0) for cosines in by_meaning), default=0)
    depth = max(CANDIDATES, k)
    proposed = zip(_leaders(by_words, depth), _leaders(by_meaning, depth), strict=True)
    for view, bm25, cosines, ids in zip(views, by_words, by_meaning, proposed, strict=True):
        for stored in tables.stored(view.tx, sorted({*ids[0], *ids[1]})):
            score = _score(stored, sought, bm25.get(stored.id, 0), cosines.get(stored.id), nearest)
            passages.append(Passage(stored.text, stored.path, stored.locator, score, view.store))
    return sorted(passages, key=lambda passage: (-passage.score, passage.source))


def _score(
    stored: Stored, sought: _Sought, bm25: float, cosine: float | None, nearest: float
) -> float:
    by_sentence = [terms(sentence) for sentence in sentences(stored.text)]
    held = [*terms(stored.context), *(term for sentence in by_sentence for term in sentence)]
    roots = sought.rooted_in(held)
    # A passage with no vector is taken to mean what its words say, so that it can compete.
    meaning = roots * nearest if cosine is None else cosine
    return (
        MEANING * meaning
        + KEYWORDS * bm25
        + ROOTS * roots
        + PHRASES * sought.phrased_in(held)
        + ONE_SENTENCE * max(map(sought.held_by, by_sentence), default=0)
    )


def _bm25(matches: postings.Matches, statistics: Statistics, sought: _Sought) -> Scores:
    if not (found := matches.postings):
        return {}
    shares = [sought.shares[term] * statistics.strength(rows) for term, rows in found.items()]
    holders = np.concatenate([rows[:, 0] for rows in found.values()])
    ids, places = np.unique(holders, return_inverse=True)
    return _scores(ids, np.bincount(places, np.concatenate(shares)) / (SATURATION + 1))


def _cosines(view: View, query: Query, unrelated: float) -> Scores:
    if view.mirror is None or query.vector is None:
        return {}
    return _scores(view.mirror.ids, view.mirror.cosines(query.vector, unrelated))


def _scores(ids: NDArray[np.int64], values: NDArray[np.floating]) -> Scores:
    return dict(zip(ids.tolist(), values.tolist(), strict=True))


def _leaders(by_store: Sequence[Scores], count: int) -> list[list[int]]:
    """The ids of the best passages of all, by store."""
    tops = [nlargest(count, scores, key=scores.__getitem__) for scores in by_store]
    best = nlargest(count, (s[doc] for s, top in zip(by_store, tops, strict=True) for doc in top))
    return [[d for d in top if s[d] >= best[-1]] for s, top in zip(by_store, tops, strict=True)]


def _root(term: str) -> str:
    """An identifier has no ending to forgive."""
    return term[:ROOT_LETTERS] if term.isalpha() else term
