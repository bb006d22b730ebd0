"""A store's vectors, held in memory between searches."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cloison.knowledge import tables
from cloison.search.calibration import rescaled
from cloison.search.matrix import Matrix
from cloison.search.vector_index import holds_other_vectors
from cloison.storage.database import Transaction


@dataclass(frozen=True)
class Mirror:
    revision: str
    ids: NDArray[np.int64]
    starts: NDArray[np.int64]
    """The row of each passage's first window."""
    windows: Matrix
    missing: int
    """How many passages are still waiting for their vectors."""
    changing_over: bool
    """Whether they wait because the embedder has changed."""

    @classmethod
    def load(cls, tx: Transaction, embedder: str, dimensions: int) -> "Mirror":
        rows = tables.vectors(tx, embedder, dimensions)
        counts = np.array([row[1] for row in rows], np.int64)
        packed = np.frombuffer(b"".join(row[2] for row in rows), np.int8)
        missing = tables.count_embeddable(tx) - len(rows)
        return cls(
            revision=tables.revision(tx),
            ids=np.array([row[0] for row in rows], np.int64),
            starts=np.cumsum(counts) - counts,
            windows=Matrix(packed.reshape(-1, dimensions)),
            missing=missing,
            changing_over=missing > 0 and holds_other_vectors(tx, embedder),
        )

    def cosines(self, vector: NDArray[np.float32], unrelated: float) -> NDArray[np.float32]:
        """Of each passage's nearest window."""
        nearest = np.maximum.reduceat(self.windows.cosines(vector), self.starts)
        return rescaled(nearest, unrelated)
