"""A store's vector index: one vector for each window of a passage."""

from collections.abc import Sequence
from itertools import islice

from cloison.knowledge import tables
from cloison.knowledge.passages import windows
from cloison.search.vector_index import VectorIndex
from cloison.storage.database import Transaction


class PassageIndex(VectorIndex):
    ROWS_PER_TASK = 16
    ROWS_CHANGED_OVER_AT_ONCE = 32
    _WRONG_SIZE = "length(packed) <> windows * ?"

    def _unembedded(self, tx: Transaction) -> list[int]:
        return tables.unembedded(tx, self._embedder.name)

    def _embed_rows(self, ids: Sequence[int]) -> int:
        with self._database().read() as tx:
            rows = tables.to_embed(tx, self._embedder.name, ids)
        cut = {digest: windows(text) for digest, text in rows}
        vectors = self._paced_vectors([text for parts in cut.values() for text in parts])
        packed = {digest: list(islice(vectors, len(parts))) for digest, parts in cut.items()}
        with self._database().write() as tx:
            tables.put_vectors(tx, self._embedder.name, packed)
        return len(rows)

    def _invalidate(self, tx: Transaction) -> None:
        tables.revise(tx)
