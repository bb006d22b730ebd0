"""Stored vectors, held in memory and compared with a query all at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import simsimd
from numpy.typing import NDArray

from cloison.search.embedder import quantise


@dataclass(frozen=True)
class Matrix:
    """One int8 row for each vector. A row of zeros stands for a vector that is not there yet."""

    rows: NDArray[np.int8]

    @classmethod
    def unpack(cls, packed: Sequence[bytes | None], dimensions: int) -> Self:
        """From what `embedder.pack` made. A vector of another length counts as missing."""
        blank = bytes(dimensions)
        joined = b"".join(row if row and len(row) == dimensions else blank for row in packed)
        return cls(np.frombuffer(joined, np.int8).reshape(len(packed), dimensions))

    def total(self) -> NDArray[np.float64]:
        """The sum of the rows, each brought to length 1."""
        rows = self.rows.astype(np.float32)
        units = rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1)
        return np.asarray(units.sum(axis=0, dtype=np.float64))

    def cosines(self, vector: NDArray[np.float32]) -> NDArray[np.float32]:
        """The cosine of each row with the vector; 0 for a missing row."""
        if not self.rows.size or not vector.any():
            return np.zeros(len(self.rows), np.float32)
        distances = simsimd.cdist(quantise(vector)[None], self.rows, "cosine", out_dtype="float32")
        return np.asarray(1 - np.asarray(distances)[0], np.float32)
