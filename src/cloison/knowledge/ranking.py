"""Ranks the passages of several stores by meaning and by words."""

from collections.abc import Sequence
from dataclasses import dataclass
from heapq import nlargest
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cloison.errors import ModelError
from cloison.knowledge import tables
from cloison.knowledge.results import Passage
from cloison.knowledge.tables import PassageRow
from cloison.language.sentences import sentences
from cloison.search.calibration import baseline, rescaled
from cloison.search.keywords import SATURATION, Statistics
from cloison.search.matrix import Matrix
from cloison.search.query import Query
from cloison.search.terms import terms
from cloison.search.vector_index import holds_other_vectors
from cloison.storage import postings
from cloison.storage.database import Transaction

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
class PassageVectors:
    """A store's vectors, held in memory between searches."""

    revision: str
    ids: NDArray[np.int64]
    starts: NDArray[np.int64]
    """The row of each passage's first window."""
    windows: Matrix
    missing: int
    """How many passages are still waiting for their vectors."""
    changing_over: bool
    """Whether they wait because the embedder has changed."""

    @classmethod
    def load(cls, tx: Transaction, embedder: str, dimensions: int) -> Self:
        rows = tables.vectors(tx, embedder, dimensions)
        counts = np.array([row[1] for row in rows], np.int64)
        packed = np.frombuffer(b"".join(row[2] for row in rows), np.int8)
        missing = tables.count_embeddable(tx) - len(rows)
        return cls(
            revision=tables.revision(tx),
            ids=np.array([row[0] for row in rows], np.int64),
            starts=np.cumsum(counts) - counts,
            windows=Matrix(packed.reshape(-1, dimensions)),
            missing=missing,
            changing_over=missing > 0 and holds_other_vectors(tx, embedder),
        )

    def cosines(self, vector: NDArray[np.float32], unrelated: float) -> NDArray[np.float32]:
        """Of each passage's nearest window."""
        nearest = np.maximum.reduceat(self.windows.cosines(vector), self.starts)
        return rescaled(nearest, unrelated)


def unrelated_cosine(query: Query) -> float:
    """Returns the embedder's cosine for texts with nothing in common, or 0 with no vector."""
    try:
        return baseline(query.embedder) if query.embedder and query.vector is not None else 0
    except ModelError as error:
        query.warn(str(error))
        return 0


@dataclass(frozen=True)
class OpenStore:
    """One store, as it is for the length of a search."""

    store: str
    tx: Transaction
    vectors: PassageVectors | None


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


def rank(views: Sequence[OpenStore], query: Query, k: int, unrelated: float) -> list[Passage]:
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
    stored: PassageRow, sought: _Sought, bm25: float, cosine: float | None, nearest: float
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


def _cosines(view: OpenStore, query: Query, unrelated: float) -> Scores:
    if view.vectors is None or query.vector is None:
        return {}
    return _scores(view.vectors.ids, view.vectors.cosines(query.vector, unrelated))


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
