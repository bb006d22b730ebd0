"""Scores every episode of some banks, within one transaction on each."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from cloison.episodes import tables
from cloison.episodes.bank import Bank
from cloison.episodes.cache import ASSISTANT, ON_PURPOSE, USER, BankView, Columns, Flags
from cloison.episodes.duplicates import ComparableText
from cloison.episodes.episode import Selection
from cloison.episodes.ranking import corrections, floor, signals
from cloison.episodes.ranking.corrections import Candidate
from cloison.episodes.ranking.measures import (
    BankMatches,
    Floats,
    Measures,
    QueryVector,
    centre_of,
    gather,
    speakers,
)
from cloison.episodes.ranking.question import Intent, ParsedQuestion
from cloison.search.classifier import reads_vectors_of
from cloison.search.query import Query
from cloison.storage import postings
from cloison.storage.database import Transaction, read_together

LEAD_IN_CHARACTERS = 150
_SORTED_AT_ONCE, _READ_AT_ONCE = 1024, 16


@dataclass(frozen=True)
class Scored:
    """One bank's episodes, scored, while its transaction is open."""

    name: str
    tx: Transaction
    measures: Measures
    signals: dict[str, Floats]
    scores: Floats
    aims: Intent
    recallable: Flags

    def matching(self, selection: Selection) -> Flags:
        """The selected episodes that the message bears on at all. With vectors, that is any."""
        measures, table = self.measures, self.measures.view.table
        found = measures.coverage + measures.topic + (measures.time == 1)
        touched = corrections.inherited(measures.view, found) > 0
        eligible = self.recallable & (
            touched if measures.cosines is None else touched | table.embedded
        )
        if selection == Selection():
            return eligible
        return eligible & np.isin(np.arange(len(eligible)), tables.selected(self.tx, selection))

    def clearance(self, question: ParsedQuestion) -> Floats:
        view = self.measures.view
        clearance = corrections.inherited(
            view, floor.margin_over_floor(self.measures, question, self.aims)
        )
        current = self.recallable & (view.table.replaced_by == 0)
        return np.where(current, clearance, np.float32(-np.inf))

    def joining(self, clearance: Floats, least: float) -> Flags:
        """Those that stand this high, with their replies and what must come with them."""
        table, joins = self.measures.view.table, clearance >= least
        answered = np.zeros_like(joins)
        answered[table.exchange[joins & (table.voice != ASSISTANT)]] = True
        joins |= answered[table.exchange]
        joins = corrections.with_companions(self.measures.view, joins.astype(np.float32)) > 0.5
        return np.asarray(joins & self.recallable & (table.replaced_by == 0))

    def retained(self, clearance: Floats) -> Flags:
        """Those retained on purpose that clear the floor, unless something revises them."""
        view, table = self.measures.view, self.measures.view.table
        current = self.recallable & (table.replaced_by == 0) & table.voice.any()
        _, earlier, revises = view.revisions.T
        current[earlier[revises == 1]] = False
        return np.asarray((clearance >= 0) & (table.voice == ON_PURPOSE) & current)

    def candidates(self, eligible: Flags) -> Iterator[Candidate]:
        """Best first, read a page at a time: repeats make it unknown how many are needed."""
        seqs = np.flatnonzero(eligible)[::-1]
        while len(seqs):
            places = _highest(self.scores[seqs], _SORTED_AT_ONCE)
            best = _without_copies(self.measures.view.table, seqs[places])
            for start in range(0, len(best), _READ_AT_ONCE):
                yield from self._page(best[start : start + _READ_AT_ONCE])
            seqs = np.delete(seqs, places)

    def passage(self, candidate: Candidate) -> str:
        """The episode as a reader needs it: with its speaker, after the turn that it answers."""
        table = self.measures.view.table
        previous = int(table.previous[candidate.seq])
        if not table.present[previous]:
            return candidate.record.text_with_speaker
        lead_in = tables.records(self.tx, self.name, [previous])[previous].text_with_speaker
        return f"{lead_in[-LEAD_IN_CHARACTERS:]} {candidate.record.text_with_speaker}"

    def _page(self, seqs: NDArray[np.intp]) -> Iterator[Candidate]:
        records = tables.records(self.tx, self.name, seqs.tolist())
        times = self.measures.view.table.times
        columns = [values[seqs].tolist() for values in (self.scores, *self.signals.values())]
        for seq, score, *parts in zip(seqs.tolist(), *columns, strict=True):
            record, shares = records[seq], dict(zip(self.signals, parts, strict=True))
            yield Candidate(
                record, score, shares, seq, ComparableText.of(record.text), int(times[seq])
            )


@contextmanager
def scored(
    banks: Sequence[Bank], query: Query, question: ParsedQuestion, *, with_passages: bool = True
) -> Iterator[list[Scored]]:
    # Empty banks are not worth loading a model for. The order keeps two readers from deadlocking.
    filled = [bank for bank in banks if bank.cache.is_loaded or bank.size()]
    filled.sort(key=lambda bank: bank.name)
    if not filled or not question.text.strip():
        yield []
        return
    query_vector = QueryVector.of(
        query
    )  # before any transaction opens, since it may have to download a model
    aims = Intent.of(question.text, query.vector if reads_vectors_of(query.embedder) else None)
    with read_together(bank.database.read for bank in filled) as txs:
        pairs = list(zip(filled, txs, strict=True))
        views = [
            bank.cache.view(tx, query_vector.space if query_vector else None) for bank, tx in pairs
        ]
        found = [
            BankMatches(view, postings.fetch(tx, question.vocabulary))
            for view, tx in zip(views, txs, strict=True)
        ]
        if query_vector:
            centre = centre_of(views)
            query_vector = query_vector.without(
                {name for bank in found for name in speakers(bank, question)}, query
            )
            for place, (bank, tx) in enumerate(pairs):
                view, matches = found[place].view, found[place].matches
                _warn_of_missing_vectors(bank, view, query)
                found[place] = BankMatches(
                    view, matches, query_vector.nearness(tx, view, matches, centre)
                )
        parts = zip(filled, txs, gather(found, question), strict=True)
        yield [
            _score(bank.name, tx, measures, question, aims, with_passages)
            for bank, tx, measures in parts
        ]


def _warn_of_missing_vectors(bank: Bank, view: BankView, query: Query) -> None:
    """The end of a long reply or paste always waits a moment for its vectors, and is no news."""
    table = view.table
    if waiting := np.count_nonzero(table.present & ~table.embedded & (table.voice <= USER)):
        query.warn(
            f"Search is degraded to keywords for {waiting:,} episode(s) of bank {bank.name!r}, "
            f"which have no vector from {query.embedder and query.embedder.name!r} yet. "
            "Run `cloison index` in the profile that retains into it."
        )


def _score(
    name: str,
    tx: Transaction,
    measures: Measures,
    question: ParsedQuestion,
    aims: Intent,
    with_passages: bool,
) -> Scored:
    weighed, table = signals.weigh(measures, question, aims), measures.view.table
    scores = reduce(np.add, weighed.values())
    corrected = corrections.supersession(measures.view, scores, weighed["date"])
    scores = reduce(np.add, corrected.values(), scores)
    recallable = table.present & (with_passages | (table.voice == ON_PURPOSE))
    return Scored(name, tx, measures, weighed | corrected, scores, aims, recallable)


def _highest(scores: Floats, count: int) -> NDArray[np.intp]:
    """The places of the highest scores, highest first, and in their given order among equals."""
    cut = max(len(scores) - count, 0)
    places = np.flatnonzero(scores >= np.partition(scores, cut)[cut])
    return places[np.argsort(-scores[places], kind="stable")[:count]]


def _without_copies(table: Columns, ranked: NDArray[np.intp]) -> NDArray[np.intp]:
    """Of episodes worded exactly alike, only the best and the latest are worth reading."""
    _, bests, groups = np.unique(table.text_hash[ranked], return_index=True, return_inverse=True)
    recency = table.day[ranked].astype(np.int64) * len(table.day) + ranked
    latest = np.zeros(len(bests), np.int64)
    np.maximum.at(latest, groups, recency)
    kept = recency == latest[groups]
    kept[bests] = True
    return ranked.compress(kept)
