"""Puts every embedder's cosines on one scale, so that one relevance floor serves them all.

Unrelated texts score about 0.5 with the default model, and from 0 to above 0.7 with others.
"""

import numpy as np
from numpy.typing import NDArray

from cloison.search.embedder import DEFAULT_EMBEDDER, Embedder, unit_vectors

_UNRELATED = (
    "Which glaciers retreated fastest?",
    "Ma tante tricote une écharpe verte.",
    "The referee cancelled both penalties.",
    "Combien coûte un billet de train ?",
    "Copper conducts heat well.",
    "Le notaire relira son testament.",
)
_HIGHEST_BASELINE = 0.9
_ROUNDING_NOISE = 1e-3

_baselines = {DEFAULT_EMBEDDER: 0.52}


def baseline(embedder: Embedder) -> float:
    """The cosine that this embedder gives to texts with nothing in common. Measured once."""
    if embedder.name not in _baselines:
        vectors = unit_vectors(embedder, _UNRELATED)
        pairs = (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)]
        _baselines[embedder.name] = float(np.clip(np.median(pairs), 0, _HIGHEST_BASELINE))
    return _baselines[embedder.name]


def rescaled(cosines: NDArray[np.float32], unrelated: float) -> NDArray[np.float32]:
    """0 for unrelated texts, and still 1 for identical ones."""
    return (cosines - np.float32(unrelated)) / np.float32(1 - unrelated) if unrelated else cosines


def without(vectors: NDArray[np.float32], direction: NDArray[np.float32]) -> NDArray[np.float32]:
    """Unit vectors of what is left once a unit direction is taken out."""
    return normalised(vectors - (vectors * direction).sum(axis=-1, keepdims=True) * direction)


def normalised(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, _ROUNDING_NOISE), np.float32)
