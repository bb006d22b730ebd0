"""A message's vector, and how near each episode of a bank lies to it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cloison.errors import ModelError
from cloison.levels.banks import store
from cloison.levels.banks.mirror import Space, View
from cloison.levels.banks.ranking.evidence import Floats, Nearness
from cloison.search import calibration, keywords
from cloison.search.analysis import content_terms, words
from cloison.search.embedder import pack
from cloison.search.matrix import Matrix
from cloison.search.query import Query
from cloison.storage.database import Transaction
from cloison.storage.postings import Matches

# Where the vectors are indexed and not held, only these episodes are compared with the message.
NEAREST_BY_INDEX, BEST_BY_WORDS = 1000, 1000
# A few episodes say little of what a bank has in common, so its centre is drawn towards nothing.
CENTRE_DOUBT = 10


@dataclass(frozen=True)
class Probe:
    space: Space
    vector: Floats
    baseline: float

    @classmethod
    def of(cls, query: Query) -> Self | None:
        if query.embedder is None or query.vector is None:
            return None
        try:
            baseline = calibration.baseline(query.embedder)
        except ModelError as error:
            query.degrade(error)
            return None
        return cls(Space(query.embedder.name, len(query.vector)), query.vector, baseline)

    def without(self, names: Collection[str], query: Query) -> Self:
        """A speaker's name would draw the message to the turns that call them by it."""
        rest = [word for word in query.gist.split() if not any(w in names for w in words(word)[:1])]
        if not names or not content_terms(text := " ".join(rest)):
            return self
        vector = Query(text, query.embedder).vector
        return self if vector is None else replace(self, vector=vector)

    def nearness(self, tx: Transaction, view: View, matches: Matches, centre: Floats) -> Nearness:
        """An episode that was not compared counts as usual."""
        if view.sample is None:
            cosines, centred = self._with(Matrix(view.table.vector), centre)
            return Nearness(cosines, centred, centred[view.table.embedded])
        embedder, [packed] = self.space.embedder, pack(self.vector[None])
        worded = [seq for seq, _ in keywords.best(matches, BEST_BY_WORDS)]
        found = store.vectors(tx, embedder, worded)
        found |= store.vectors_near(tx, embedder, packed, NEAREST_BY_INDEX)
        usual = self._with(view.sample, centre)
        means = [values.mean() if len(values) else 0 for values in usual]
        cosines, centred = (np.full(view.size, mean, np.float32) for mean in means)
        compared = Matrix.unpack([*found.values()], self.space.dimensions)
        cosines[list(found)], centred[list(found)] = self._with(compared, centre)
        return Nearness(cosines, centred, usual[1])

    def _with(self, vectors: Matrix, centre: Floats) -> tuple[Floats, Floats]:
        """The cosines, then the same as seen from the centre.

        Seen from there, what all the episodes have in common no longer makes any of them near.
        """
        cosines, length = vectors.cosines(self.vector), float(np.linalg.norm(centre))
        along, ours = vectors.cosines(centre) * length, float(self.vector @ centre)
        distances = np.sqrt((1 - 2 * along + length**2) * (1 - 2 * ours + length**2))
        centred = (cosines - along - ours + length**2) / np.maximum(distances, 1e-6)
        return calibration.rescaled(cosines, self.baseline), np.asarray(centred, np.float32)


def centre_of(views: Sequence[View]) -> Floats:
    total = np.sum([view.total for view in views], axis=0)
    return np.asarray(total / (sum(view.summed for view in views) + CENTRE_DOUBT), np.float32)
