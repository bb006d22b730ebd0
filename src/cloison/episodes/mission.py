"""What a bank exists to hold, and what it must never hold.

A topic from another part of life than the bank's stands for all of that part, and a trained
classifier tells which part a text belongs to. Any other topic has to win a contest: the text
must be clearly nearer to it than to what the bank holds, and than to everyday talk. A fixed cosine
would not do, since each embedder has its own scale.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from cloison.language.detectors import DETECTORS
from cloison.search.embedder import Embedder, unit_vectors
from cloison.search.terms import content_terms, terms, words

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


PLAINLY = 0.85
"""The chance from which a text belongs to a part of life."""

# These are on a scale where unrelated texts are at 0 and identical ones at 1.
LEAST_LEAD, LEAST_CENTRED_LEAD = 0.18, 0.12
WEAKEST_RIVAL = 0.05
WEIGHT_OF_A_TERM = 0.045

MOST_TERMS_COUNTED = 2
# Averaging two keeps one shared word ("containers", of the kitchen kind) from deciding.
NEAREST_SUBJECTS = 2
# A name or a code has a vector too, but one that means nothing.
FEWEST_WORDS = 3
# An embedder that gives every text the same vector must not turn rounding errors into refusals.
_NARROWEST_SCALE = 0.05

# These fit in any bank. Being unrelated to one another, they also show where the embedder's 0 is.
_EVERYDAY_TALK = (
    "Thanks, that sounds great!",
    "Hi, how have you been lately?",
    "I feel happy and proud about it.",
    "That was hard, and I am tired.",
    "Here is a photo of it.",
    "It is planned for next Tuesday at ten.",
    "We decided to keep the first option.",
    "This is only a test.",
    "Note 42, on subject number 7.",
    "D'accord, je m'en occupe demain.",
    "Ça ne marche toujours pas.",
)
_BETWEEN_SUBJECTS = re.compile(r"[,;:\n]|\.(?:\s|$)")


@dataclass(frozen=True, eq=False)
class _Description:
    """A topic, or what a bank holds: a vector for the whole and for each subject that it lists."""

    vectors: NDArray[np.float32]
    terms: frozenset[str]

    @classmethod
    def of(cls, text: str, embedder: Embedder, is_centred: bool) -> _Description:
        parts = (part.strip() for part in (text, *_BETWEEN_SUBJECTS.split(text)))
        subjects = list(dict.fromkeys(filter(None, parts)))
        vectors = _spread(unit_vectors(embedder, subjects), is_centred)
        return cls(vectors, frozenset(content_terms(text)))

    def cosines(self, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        by_subject = vectors @ self.vectors.T
        by_subject.sort(axis=1)
        nearest: NDArray[np.float32] = by_subject[:, -NEAREST_SUBJECTS:].mean(axis=1)
        return nearest


@dataclass(frozen=True, eq=False)
class TopicJudge:
    """A mission in one embedder's space."""

    holds: _Description | None
    topics: dict[str, _Description]
    talk: NDArray[np.float32]
    unrelated: float
    """The cosine between texts that have nothing in common."""
    is_centred: bool

    @classmethod
    def of(cls, holds: str, topics: Sequence[str], embedder: Embedder) -> TopicJudge:
        import numpy as np

        from cloison.search.classifier import reads_vectors_of

        is_centred = reads_vectors_of(embedder)
        talk = _spread(unit_vectors(embedder, _EVERYDAY_TALK), is_centred)
        return cls(
            _Description.of(holds, embedder, is_centred) if holds.strip() else None,
            {topic: _Description.of(topic, embedder, is_centred) for topic in topics},
            talk,
            float(np.median((talk @ talk.T)[np.triu_indices(len(talk), 1)])),
            is_centred,
        )

    def topics_of(self, texts: Sequence[str], vectors: NDArray[np.float32]) -> list[str | None]:
        """For each text, the forbidden topic that it is clearly about, if any."""
        vectors = _spread(vectors, self.is_centred)
        rival = (vectors @ self.talk.T).max(axis=1)
        if self.holds:
            rival = rival.clip(min=self.holds.cosines(vectors))
        scale = max(1 - self.unrelated, _NARROWEST_SCALE)
        rival = rival.clip(min=self.unrelated + WEAKEST_RIVAL * scale)
        leads = [(topic.cosines(vectors) - rival) / scale for topic in self.topics.values()]
        return [self._winner(text, row) for text, *row in zip(texts, *leads, strict=True)]

    def _winner(self, text: str, leads: Sequence[float]) -> str | None:
        least = LEAST_CENTRED_LEAD if self.is_centred else LEAST_LEAD
        if max(leads) + MOST_TERMS_COUNTED * WEIGHT_OF_A_TERM < least:
            return None
        said = frozenset(terms(text))
        lead, topic = max(
            (lead + self._term_evidence(said, self.topics[topic]), topic)
            for lead, topic in zip(leads, self.topics, strict=True)
        )
        return topic if lead >= least else None

    def _term_evidence(self, said: frozenset[str], topic: _Description) -> float:
        """Words that only the topic uses count for it, and those of the bank alone against it."""
        held = self.holds.terms if self.holds else frozenset()
        for_it, against_it = (
            min(len(said & own), MOST_TERMS_COUNTED)
            for own in (topic.terms - held, held - topic.terms)
        )
        return (for_it - against_it) * WEIGHT_OF_A_TERM


_Judges = tuple[dict[str, str], TopicJudge | None]
"""The parts of life that are forbidden, each with its topic, and a judge for the other topics."""


@dataclass(frozen=True)
class Mission:
    """Each entry of `never` is the name of a detector, or else a topic in plain words."""

    holds: str = ""
    never: tuple[str, ...] = ()
    _judges: dict[str, _Judges] = field(default_factory=dict, init=False, repr=False, compare=False)

    @cached_property
    def detectors(self) -> tuple[str, ...]:
        return tuple(entry for entry in self.never if entry in DETECTORS)

    @cached_property
    def topics(self) -> tuple[str, ...]:
        return tuple(entry for entry in self.never if entry.strip() and entry not in DETECTORS)

    def refusal_by_pattern(self, text: str) -> str | None:
        """Why a detector refuses the text, if one does."""
        for name in self.detectors:
            if excerpt := DETECTORS[name](text):
                return f"Its mission forbids {name}, and the text holds {excerpt!r}."
        return None

    def refusal_by_topic(
        self, text: str, vector: NDArray[np.float32] | None, embedder: Embedder | None
    ) -> str | None:
        """Why a topic refuses the text, if one does. The vector comes from `embedder`."""
        if not self.topics or not says_enough(text):
            return None
        from cloison.search.classifier import reads_vectors_of

        embedder = None if vector is None else embedder
        if (name := embedder.name if embedder else "") not in self._judges:
            self._judges[name] = self._judge(embedder)
        areas, contest = self._judges[name]
        if (area := area_of(text, vector if reads_vectors_of(embedder) else None)) in areas:
            return (
                f"The text belongs to another part of life ({area}), which its mission keeps out "
                f'with the topic "{_heading(areas[area])}".'
            )
        if contest and vector is not None and (topic := contest.topics_of([text], vector[None])[0]):
            return f'Its mission forbids the topic "{_heading(topic)}", and the text is about that.'
        return None

    def _judge(self, embedder: Embedder | None) -> _Judges:
        from cloison.search.classifier import reads_vectors_of

        texts = [self.holds, *self.topics]
        sighted = embedder if reads_vectors_of(embedder) else None
        vectors = unit_vectors(sighted, texts) if sighted else [None] * len(texts)
        own, *areas = map(area_of, texts, vectors)
        foreign = {
            t: a for t, a in zip(self.topics, areas, strict=True) if own and a not in ("", own)
        }
        rest = [topic for topic in self.topics if not (sighted and topic in foreign)]
        contest = TopicJudge.of(self.holds, rest, embedder) if rest and embedder else None
        return {area: topic for topic, area in reversed(foreign.items())}, contest


def _heading(topic: str) -> str:
    return topic.partition(":")[0].strip() or topic


def area_of(text: str, vector: NDArray[np.float32] | None) -> str:
    """The part of life that the text plainly belongs to, if any. The vector is the default's."""
    from cloison.search.classifier import Features, trained, word_features

    chances = trained("areas").answers(Features(vector, word_features(text)))["area"]
    return next((a for a, chance in chances.items() if chance >= PLAINLY and a != "any"), "")


def says_enough(text: str) -> bool:
    return sum(word.isalpha() for word in words(text)) >= FEWEST_WORDS


def _spread(vectors: NDArray[np.float32], is_centred: bool) -> NDArray[np.float32]:
    """The default embedder finds all short texts alike, until what they share is taken out."""
    import numpy as np

    from cloison.search.classifier import trained

    return np.array([trained("messages").centred(v) for v in vectors]) if is_centred else vectors
