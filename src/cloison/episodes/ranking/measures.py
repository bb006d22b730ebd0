"""How each episode of each bank answers to a message. Every measure is an array indexed by seq."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import reduce
from itertools import groupby
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cloison.episodes import tables
from cloison.episodes.cache import BankView, Flags, VectorSpace
from cloison.episodes.ranking.question import ParsedQuestion
from cloison.errors import ModelError
from cloison.language.dates import Period, periods
from cloison.search import calibration, keywords
from cloison.search.embedder import pack
from cloison.search.keywords import Statistics
from cloison.search.matrix import Matrix
from cloison.search.query import Query
from cloison.search.terms import content_terms, terms, words
from cloison.storage.database import Transaction
from cloison.storage.postings import Matches

# A turn often leaves its subject to its neighbours: "Where did you go?" "Lisbon." It borrows this
# share of a term from one and two turns back, and less from what was said after it.
SHARES_FROM_EARLIER = (0.8, 0.6)
SHARES_FROM_LATER = (0.5, 0.3)
LENGTH_PENALTY = 0.5  # below BM25's usual 0.75: a longer episode mostly says more
EARLIER_TURN_DECAY = 0.6
FULLY_ON_TOPIC = 0.5  # the least share of the last turn that an episode needs to count as such
MOST_SPEAKERS_RESPELLED, SHORTEST_SOUND = 200, 3

# A few cosines say little about their own spread, so the usual one counts as this many episodes.
USUAL_SPREAD, USUAL_SPREAD_WEIGHT = 0.1, 10

Floats = NDArray[np.float32]


# People tell of a thing for days after it, and announce it a little before.
HALF_LIFE_AFTER, HALF_LIFE_BEFORE = 7, 2
# "Last month" may be about 8 May. "Last year" says too little to be.
VAGUEST_MENTION = 31

_NEGLIGIBLE_HALVINGS = 30


# Where the vectors are indexed and not held, only these episodes are compared with the message.
NEAREST_BY_INDEX, BEST_BY_WORDS = 1000, 1000
# A few episodes say little of what a bank has in common, so its centre is drawn towards nothing.
CENTRE_DOUBT = 10


@dataclass(frozen=True)
class Nearness:
    cosines: Floats
    """On a scale where unrelated texts are at 0."""
    centred: Floats
    """As seen from the mean of the episodes."""
    usual: Floats
    """The centred cosines from which their mean and their spread are judged."""


@dataclass(frozen=True)
class BankMatches:
    """What one bank holds on a message. No nearness means a search by keywords alone."""

    view: BankView
    matches: Matches
    nearness: Nearness | None = None


@dataclass(frozen=True)
class Measures:
    """How each episode of one bank compares with the message."""

    view: BankView
    words: Floats
    """BM25 over the episode and its neighbours: about 1 if it has every term."""
    coverage: Floats
    """The share of the message's terms that it or a neighbour has, weighted by their rarity."""
    own_words: Floats
    own_coverage: Floats
    """These two leave the neighbours out."""
    proper: Flags
    """It holds a name or an identifier that the message holds."""
    topic: Floats
    """How much it is about the earlier turns, from 0 to 1."""
    cosines: Floats | None
    meaning: Floats
    """Its centred cosine, in standard deviations above the mean."""
    speaker: Flags
    time: Floats
    known: float
    """The share of the message's terms that any episode has, weighted by their rarity."""
    known_by_count: float
    """The same share, with every term weighing alike."""
    episodes: int
    """In all the banks searched."""


def gather(banks: Sequence[BankMatches], question: ParsedQuestion) -> list[Measures]:
    """Measure against statistics pooled over the banks, so that their scores compare."""
    spoken = [_spoken(bank, question) for bank in banks]
    statistics = _statistics(banks, spoken)
    total = sum(map(statistics.rarity, question.terms))
    shares = {term: statistics.rarity(term) / total for term in question.terms}
    known = [share for term, share in shares.items() if statistics.frequencies[term]]
    parts = zip(banks, spoken, _meanings(banks), _topics(banks, question, statistics), strict=True)
    return [
        Measures(
            bank.view,
            *_words(bank, shares, statistics, by_name),
            proper=_proper(bank, question),
            topic=topic,
            cosines=bank.nearness.cosines if bank.nearness else None,
            meaning=meaning,
            speaker=_speaker(bank, by_name),
            time=closeness_in_time(bank.view, question),
            known=sum(known),
            known_by_count=len(known) / max(len(shares), 1),
            episodes=statistics.documents,
        )
        for bank, by_name, meaning, topic in parts
    ]


def speakers(bank: BankMatches, question: ParsedQuestion) -> dict[str, str]:
    """The message's words that name a speaker, each with the name as the bank spells it.

    A name that no episode holds may be a speaker's, written another way: Mohamed for Muhammad.
    """
    known = list(bank.view.speakers)
    named = {name: name for name in question.names if name in bank.view.speakers}
    unknown = set(question.proper) - bank.matches.postings.keys()
    if unknown and len(known) <= MOST_SPEAKERS_RESPELLED:
        sounds = {_without_vowels(name): name for name in known}
        for name in (name for name in question.names if terms(name)[-1] in unknown):
            if len(sound := _without_vowels(name)) >= SHORTEST_SOUND and sound in sounds:
                named.setdefault(name, sounds[sound])
    return named


def _spoken(bank: BankMatches, question: ParsedQuestion) -> dict[str, Flags]:
    """For each term that names a speaker, the episodes that they spoke."""
    speaker, bearers = bank.view.table.speaker, bank.view.speakers
    return {
        terms(name)[-1]: reduce(np.logical_or, (speaker == who for who in bearers[spelled]))
        for name, spelled in speakers(bank, question).items()
    }


def _without_vowels(name: str) -> str:
    return name[:1] + "".join(letter for letter, _ in groupby(name[1:]) if letter not in "aeiouy")


def _statistics(banks: Sequence[BankMatches], spoken: Sequence[dict[str, Flags]]) -> Statistics:
    """A speaker's name is as common as their turns. Else "Thanks, Noa!" would be about Noa."""
    statistics = Statistics.of([bank.matches for bank in banks])
    turns: Counter[str] = Counter()
    for by_name in spoken:
        turns.update({term: int(np.count_nonzero(flags)) for term, flags in by_name.items()})
    return replace(statistics, frequencies=statistics.frequencies + turns)


def _words(
    bank: BankMatches, shares: dict[str, float], statistics: Statistics, spoken: dict[str, Flags]
) -> tuple[Floats, Floats, Floats, Floats]:
    words, coverage, own_words, own_coverage = np.zeros((4, bank.view.size), np.float32)
    for term, share in shares.items():
        if (rows := bank.matches.postings.get(term)) is not None:
            strength = statistics.strength(rows, LENGTH_PENALTY)
            own_words[rows[:, 0]] += share * strength
            own_coverage[rows[:, 0]] += share
            held = _with_neighbours(bank.view, rows[:, 0], strength)
            words += share * held
            held[rows[:, 0]] = 1
            coverage += share * np.maximum(np.minimum(held, 1), spoken.get(term, False))
        elif term in spoken:
            coverage[spoken[term]] += share
    return words, coverage, own_words, own_coverage


def _with_neighbours(view: BankView, holders: NDArray[Any], strength: NDArray[Any]) -> Floats:
    """A term's strength in each episode: its own, or the best that a neighbour lends it."""
    held = np.zeros(view.size, np.float32)
    held[holders] = strength
    later = earlier = holders
    for forward, backward in zip(SHARES_FROM_EARLIER, SHARES_FROM_LATER, strict=True):
        later, earlier = view.after(later), view.table.previous[earlier]
        held[later] = np.maximum(held[later], forward * strength)
        held[earlier] = np.maximum(held[earlier], backward * strength)
    held[0] = 0
    return held


def _speaker(bank: BankMatches, spoken: dict[str, Flags]) -> Flags:
    """What a named speaker said, and what is recorded about them in no one's voice."""
    named = np.zeros(bank.view.size, bool)
    for term, turns in spoken.items():
        named |= turns
        if (rows := bank.matches.postings.get(term)) is not None:
            named[rows[:, 0]] |= bank.view.table.speaker[rows[:, 0]] == 0
    return named


def _proper(bank: BankMatches, question: ParsedQuestion) -> Flags:
    named = np.zeros(bank.view.size, bool)
    for term in bank.matches.postings.keys() & set(question.proper):
        named[bank.matches.postings[term][:, 0]] = True
    return named


def _meanings(banks: Sequence[BankMatches]) -> list[Floats]:
    """An episode that has no vector yet counts as average."""
    cosines = [bank.nearness.usual for bank in banks if bank.nearness]
    if not any(map(len, cosines)):
        return [np.zeros(bank.view.size, np.float32) for bank in banks]
    pooled = np.concatenate(cosines)
    variance = pooled.var() * len(pooled) + USUAL_SPREAD**2 * USUAL_SPREAD_WEIGHT
    mean, spread = pooled.mean(), np.sqrt(variance / (len(pooled) + USUAL_SPREAD_WEIGHT))
    near = ((bank.nearness.centred, bank.view.table.embedded) for bank in banks if bank.nearness)
    return [(centred - mean) / spread * embedded for centred, embedded in near]


def _topics(
    banks: Sequence[BankMatches], question: ParsedQuestion, statistics: Statistics
) -> list[Floats]:
    weights: dict[str, float] = {}
    for age, turn in enumerate(question.topics):
        for term in turn:
            weights.setdefault(term, EARLIER_TURN_DECAY**age * statistics.rarity(term))
    topics = [np.zeros(bank.view.size, np.float32) for bank in banks]
    for topic, bank in zip(topics, banks, strict=True):
        for term in weights.keys() & bank.matches.postings.keys() - set(question.terms):
            topic[bank.matches.postings[term][:, 0]] += weights[term]
    latest_turn = sum(weights[term] for turn in question.topics[:1] for term in turn)
    best = max(FULLY_ON_TOPIC * latest_turn, *(float(topic.max()) for topic in topics))
    # The root keeps one shared name worth much, beside the episode that was just quoted whole.
    return [np.sqrt(topic / best) for topic in topics] if best else topics


def closeness_in_time(view: BankView, question: ParsedQuestion) -> NDArray[np.float32]:
    """1 for an episode that is dated in a named period, or speaks of it; fading around it."""
    closeness = np.zeros(view.size, np.float32)
    days = view.table.day.astype(np.float32)
    mentioning, starts, ends = view.mentions.T
    for period in _meant(question, last_day=int(view.table.day.max())):
        first, last = period.first.toordinal(), period.last.toordinal()
        halvings = np.maximum((days - last) / HALF_LIFE_AFTER, (first - days) / HALF_LIFE_BEFORE)
        np.maximum(closeness, np.exp2(-halvings.clip(0, _NEGLIGIBLE_HALVINGS)), out=closeness)
        precise = ends - starts < max(period.days, VAGUEST_MENTION)
        closeness[mentioning[precise & (starts <= last) & (ends >= first)]] = 1
    return closeness


def _meant(question: ParsedQuestion, last_day: int) -> Sequence[Period]:
    """Asked of a bank that ends years ago, "in June" is also its own last June."""
    if not last_day or not any(period.first.toordinal() > last_day for period in question.periods):
        return question.periods
    as_of_then = periods(question.text, date.fromordinal(last_day))
    on_the_calendar = {_without_year(period) for period in question.periods}
    same_dates = [period for period in as_of_then if _without_year(period) in on_the_calendar]
    return list(dict.fromkeys([*question.periods, *same_dates]))


def _without_year(period: Period) -> tuple[int, int, int]:
    return period.first.month, period.first.day, period.last.month


@dataclass(frozen=True)
class QueryVector:
    """The message's vector, with the cosine that its embedder gives to unrelated texts."""

    space: VectorSpace
    vector: Floats
    baseline: float

    @classmethod
    def of(cls, query: Query) -> Self | None:
        if query.embedder is None or query.vector is None:
            return None
        try:
            baseline = calibration.baseline(query.embedder)
        except ModelError as error:
            query.degrade(error)
            return None
        return cls(VectorSpace(query.embedder.name, len(query.vector)), query.vector, baseline)

    def without(self, names: Collection[str], query: Query) -> Self:
        """A speaker's name would draw the message to the turns that call them by it."""
        rest = [word for word in query.gist.split() if not any(w in names for w in words(word)[:1])]
        if not names or not content_terms(text := " ".join(rest)):
            return self
        vector = Query(text, query.embedder).vector
        return self if vector is None else replace(self, vector=vector)

    def nearness(
        self, tx: Transaction, view: BankView, matches: Matches, centre: Floats
    ) -> Nearness:
        """An episode that was not compared counts as usual."""
        if view.sample is None:
            cosines, centred = self._with(Matrix(view.table.vector), centre)
            return Nearness(cosines, centred, centred[view.table.embedded])
        embedder, [packed] = self.space.embedder, pack(self.vector[None])
        worded = [seq for seq, _ in keywords.best(matches, BEST_BY_WORDS)]
        found = tables.vectors(tx, embedder, worded)
        found |= tables.vectors_near(tx, embedder, packed, NEAREST_BY_INDEX)
        usual = self._with(view.sample, centre)
        means = [values.mean() if len(values) else 0 for values in usual]
        cosines, centred = (np.full(view.size, mean, np.float32) for mean in means)
        compared = Matrix.unpack([*found.values()], self.space.dimensions)
        cosines[list(found)], centred[list(found)] = self._with(compared, centre)
        return Nearness(cosines, centred, usual[1])

    def _with(self, vectors: Matrix, centre: Floats) -> tuple[Floats, Floats]:
        """The cosines, then the same as seen from the centre.

        Seen from there, what all the episodes have in common no longer makes any of them near.
        """
        cosines, length = vectors.cosines(self.vector), float(np.linalg.norm(centre))
        along, ours = vectors.cosines(centre) * length, float(self.vector @ centre)
        distances = np.sqrt((1 - 2 * along + length**2) * (1 - 2 * ours + length**2))
        centred = (cosines - along - ours + length**2) / np.maximum(distances, 1e-6)
        return calibration.rescaled(cosines, self.baseline), np.asarray(centred, np.float32)


def centre_of(views: Sequence[BankView]) -> Floats:
    total = np.sum([view.total for view in views], axis=0)
    return np.asarray(total / (sum(view.summed for view in views) + CENTRE_DOUBT), np.float32)
