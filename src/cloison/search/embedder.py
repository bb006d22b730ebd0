"""What an embedder is, and the one door through which its output is trusted."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from cloison.errors import ModelError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

DEFAULT_EMBEDDER = "ibm-granite/granite-embedding-107m-multilingual"

_REMEDY = "It must return one vector of finite numbers for each text, all of the same length."


class Embedder(Protocol):
    @property
    def name(self) -> str:
        """The identity of the vector space. Vectors made under different names are never mixed."""

    def embed(self, texts: Sequence[str]) -> ArrayLike:
        """One vector for each text, in order."""


def unit_vectors(embedder: Embedder, texts: Sequence[str]) -> NDArray[np.float32]:
    """One row of length 1 for each text. However the embedder fails, it raises ModelError."""
    import numpy as np

    if not texts:
        return np.empty((0, 0), np.float32)
    try:
        vectors = np.asarray(embedder.embed(texts), dtype=np.float32)
    except ModelError:
        raise
    except Exception as error:
        raise ModelError(
            f"The embedder {embedder.name!r} failed: {type(error).__name__}: {error}. {_REMEDY}"
        ) from error
    if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size:
        raise ModelError(
            f"The embedder {embedder.name!r} returned an array of shape {vectors.shape} "
            f"for {len(texts)} text(s). {_REMEDY}"
        )
    if not np.isfinite(vectors).all():
        raise ModelError(f"The embedder {embedder.name!r} returned NaN or infinity. {_REMEDY}")
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1), np.float32)


def pack(vectors: NDArray[np.float32]) -> list[bytes]:
    """Each vector as it is stored: one byte a dimension."""
    return [row.tobytes() for row in quantise(vectors)]


def quantise(vectors: NDArray[np.float32]) -> NDArray[np.int8]:
    """Stretch each vector over the whole int8 range. A cosine does not need the scale back."""
    import numpy as np

    peaks = np.abs(vectors).max(axis=-1, keepdims=True, initial=np.finfo(np.float32).tiny)
    quantised: NDArray[np.int8] = np.rint(vectors / peaks * 127).astype(np.int8)
    return quantised
