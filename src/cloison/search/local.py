"""Models that run in this process. Nothing is loaded, or even imported, until first use."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cloison.errors import ModelError
from cloison.search.embedder import DEFAULT_EMBEDDER
from cloison.search.sources import source_of

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from cloison.search.runtime.encoder import Encoder

_SECONDS_BEFORE_RETRY = 300.0


class _LocalModel:
    def __init__(self, name_or_folder: str | Path) -> None:
        self._source = source_of(name_or_folder)
        self._name = self._source.name
        self._loading = threading.Lock()
        self._encoder: Encoder | None = None
        self._failure = ""
        self._retry_at = 0.0

    @property
    def name(self) -> str:
        return self._name

    def _loaded(self) -> Encoder:
        with self._loading:
            self._encoder = self._encoder or self._load()
            return self._encoder

    def _load(self) -> Encoder:
        """A failure is remembered for a while, so that each turn does not wait for the network."""
        if self._failure and time.monotonic() < self._retry_at:
            raise ModelError(self._failure)
        from cloison.search.runtime.cache import load

        try:
            return load(self._source)
        except ModelError as error:
            self._failure, self._retry_at = str(error), time.monotonic() + _SECONDS_BEFORE_RETRY
            raise


class LocalEmbedder(_LocalModel):
    """A sentence encoder, by hub name or folder. It keeps no text, so profiles may share it."""

    def __init__(self, name_or_folder: str | Path = DEFAULT_EMBEDDER) -> None:
        super().__init__(name_or_folder)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self._loaded().embed(texts)


class CrossEncoder(_LocalModel):
    """A model that reads a question and a passage together, by hub name or folder."""

    def scores(self, question: str, passages: Sequence[str]) -> NDArray[np.float32]:
        """How well each passage answers the question, as logits."""
        return self._loaded().judge(question, passages)
