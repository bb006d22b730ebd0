"""A second, slower reading of the best candidates, by a model that knows their language."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cloison.search.analysis import words
from cloison.search.lexicon import is_english
from cloison.search.local import CrossEncoder

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

ENGLISH_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
MULTILINGUAL_RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"


class LocalReranker:
    """With no model named, English gets the small English one, and the rest the multilingual."""

    def __init__(self, name_or_folder: str | Path | None = None) -> None:
        self._general = CrossEncoder(name_or_folder or MULTILINGUAL_RERANKER)
        self._english = self._general if name_or_folder else CrossEncoder(ENGLISH_RERANKER)

    def scores(self, question: str, passages: Sequence[str]) -> NDArray[np.float32]:
        """How well each passage answers the question, as logits."""
        english = is_english(words(question)) and is_english(words("\n".join(passages)))
        return (self._english if english else self._general).scores(question, passages)
