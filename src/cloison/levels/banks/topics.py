"""Decides by meaning whether a text is about a forbidden topic.

A topic has to win a contest: the text must be clearly nearer to it than to anything that the bank
holds, and than to everyday talk. A fixed cosine would not do, since each embedder has its own scale.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cloison.search.analysis import words
from cloison.search.embedder import Embedder, unit_vectors

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# Similarities are rescaled so that unrelated texts are at 0 and identical ones at 1.
LEAST_SIMILARITY = 0.30
LEAST_LEAD = 0.17
# A name or a code has a vector too, but one that means nothing.
FEWEST_WORDS = 3

# These fit in any bank. Being unrelated to one another, they also show where the embedder's 0 is.
_EVERYDAY_TALK = (
    "Thanks, that sounds great!",
    "Hi, how have you been lately?",
    "I feel happy and proud about it.",
    "That was hard, and I am tired.",
    "Here is a photo of it.",
    "It is planned for next Tuesday at ten.",
    "We decided to keep the first option.",
    "This is only a test, number 42.",
    "D'accord, je m'en occupe demain.",
    "Ça ne marche toujours pas.",
)
_BETWEEN_SUBJECTS = re.compile(r"[,;:\n]|\.(?:\s|$)")


@dataclass(frozen=True, eq=False)
class TopicJudge:
    """A mission in one embedder's space."""

    topics: tuple[str, ...]
    """The topic that each row of `forbidden` belongs to."""
    forbidden: NDArray[np.float32]
    allowed: NDArray[np.float32]
    unrelated: float
    """The cosine between texts that have nothing in common."""

    @classmethod
    def of(cls, holds: str, topics: Sequence[str], embedder: Embedder) -> TopicJudge:
        import numpy as np

        owners = {subject: topic for topic in topics for subject in _subjects(topic)}
        vectors = unit_vectors(embedder, [*owners, *_subjects(holds), *_EVERYDAY_TALK])
        talk = vectors[-len(_EVERYDAY_TALK) :]
        unrelated = float(np.median((talk @ talk.T)[np.triu_indices(len(talk), 1)]))
        return cls(
            tuple(owners.values()), vectors[: len(owners)], vectors[len(owners) :], unrelated
        )

    def topics_of(self, texts: Sequence[str], vectors: NDArray[np.float32]) -> list[str | None]:
        """For each text, the forbidden topic that it is clearly about, if any."""
        similarities = vectors @ self.forbidden.T
        nearest, best = similarities.argmax(axis=1), similarities.max(axis=1)
        lead = best - (vectors @ self.allowed.T).max(axis=1)
        scale = 1 - self.unrelated
        wins = (best - self.unrelated > LEAST_SIMILARITY * scale) & (lead > LEAST_LEAD * scale)
        return [
            self.topics[row] if won and _says_enough(text) else None
            for text, row, won in zip(texts, nearest, wins, strict=True)
        ]


def _subjects(description: str) -> list[str]:
    """The whole, and each item that it lists: one vector for a long list is near none of them."""
    parts = (part.strip() for part in (description, *_BETWEEN_SUBJECTS.split(description)))
    return list(dict.fromkeys(filter(None, parts)))


def _says_enough(text: str) -> bool:
    return sum(word.isalpha() for word in words(text)) >= FEWEST_WORDS
