"""The meaning of descriptions, computed once and kept in the profile's cache."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from hashlib import sha256
from itertools import islice
from typing import TYPE_CHECKING

from cloison.errors import ModelError, StorageError, WallError, quoting
from cloison.search.embedder import Embedder, unit_vectors
from cloison.storage.database import Databases, Schema, WritableDatabase

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MOST_TEXTS_A_TURN_REDOES = 256
"""After a change of embedder. It takes about a second, and covers some thirty skills."""

_SCHEMA = Schema(("CREATE TABLE vectors (key TEXT PRIMARY KEY, vector BLOB NOT NULL)",))
_INSERT = "INSERT INTO vectors VALUES (?, ?) ON CONFLICT DO NOTHING"


class VectorCache:
    def __init__(self, databases: Databases) -> None:
        self._databases = databases

    def of(
        self, embedder: Embedder, dimensions: int, warn: Callable[[str], None], texts: Sequence[str]
    ) -> NDArray[np.float32]:
        """One unit row for each text. Only these texts stay in the cache.

        With too many to redo at once, it keeps what it has done and raises ModelError.
        """
        import numpy as np

        keys = [sha256(f"{embedder.name}\0{dimensions}\0{t}".encode()).hexdigest() for t in texts]
        known: dict[str, bytes] = {}
        with _optional(warn), self._database().read() as tx:
            known = dict(tx.rows("SELECT key, vector FROM vectors"))
        missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
        outdated = known.keys() - keys
        if outdated and len(missing) > MOST_TEXTS_A_TURN_REDOES:
            some = _embedded(embedder, dict(islice(missing.items(), MOST_TEXTS_A_TURN_REDOES)))
            with _optional(warn):  # If progress cannot be kept, the only way on is all at once.
                self._keep(some, drop=())
                raise ModelError("Their vectors are being made again, some at each message.")
        if fresh := _embedded(embedder, missing):
            with _optional(warn):
                self._keep(fresh, drop=outdated)
        known |= fresh
        return np.stack([np.frombuffer(known[key], np.float32) for key in keys])

    def _keep(self, vectors: Mapping[str, bytes], drop: Iterable[str]) -> None:
        with self._database().write() as tx:
            tx.execute_many("DELETE FROM vectors WHERE key = ?", zip(drop))
            tx.execute_many(_INSERT, vectors.items())

    def _database(self) -> WritableDatabase:
        return self._databases.cache("skills", _SCHEMA)


def _embedded(embedder: Embedder, texts: Mapping[str, str]) -> dict[str, bytes]:
    rows = unit_vectors(embedder, list(texts.values()))
    return {key: row.tobytes() for key, row in zip(texts, rows, strict=True)}


@contextmanager
def _optional(warn: Callable[[str], None]) -> Iterator[None]:
    """Without its cache, matching starts more slowly and gives the same result."""
    try:
        yield
    except (StorageError, WallError) as error:
        warn(quoting("Skill descriptions could not be cached.", error))
