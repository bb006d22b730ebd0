"""What a bank exists to hold, and what it must never hold."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from cloison.levels.banks.topics import TopicJudge, area_of, says_enough
from cloison.search.embedder import Embedder, unit_vectors
from cloison.text.detectors import DETECTORS

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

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
