"""What a bank exists to hold, and what it must never hold."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from cloison.levels.banks.topics import TopicJudge
from cloison.search.embedder import Embedder
from cloison.text.detectors import DETECTORS

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Mission:
    """Each entry of `never` is the name of a detector, or else a topic in plain words."""

    holds: str = ""
    never: tuple[str, ...] = ()
    _judges: dict[str, TopicJudge] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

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

    def refusals_by_topic(
        self, texts: Sequence[str], vectors: NDArray[np.float32], embedder: Embedder
    ) -> list[str | None]:
        """For each text, why a topic refuses it, if one does. `vectors` come from `embedder`."""
        if not self.topics or not texts:
            return [None] * len(texts)
        if embedder.name not in self._judges:
            self._judges[embedder.name] = TopicJudge.of(self.holds, self.topics, embedder)
        return [
            topic and _topic_refusal(topic)
            for topic in self._judges[embedder.name].topics_of(texts, vectors)
        ]


def _topic_refusal(topic: str) -> str:
    heading = topic.partition(":")[0].strip() or topic
    return f'Its mission forbids the topic "{heading}", and the text is about that.'
