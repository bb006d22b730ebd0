"""Gives a bank's episodes their vectors, through the queue, and checks their topics on the way.

A change of embedder goes round the queue, whose tasks any embedder may take. The old vectors stay
until it is over, so they are all the record that it needs in order to go on in another process.
"""

import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from cloison.clock import Clock
from cloison.episodes import store
from cloison.episodes.mission import Mission
from cloison.errors import CloisonError, StorageError
from cloison.search.embedder import Embedder, pack, unit_vectors
from cloison.storage.background import Background
from cloison.storage.database import Transaction, WritableDatabase
from cloison.storage.queue import Queue, Task

EPISODES_PER_TASK = 32
EPISODES_CHANGED_OVER_AT_ONCE = 192
"""While a caller waits. A command that ends at once has no other time to do it."""
SECONDS_BETWEEN_LOOKS = 300
"""For another embedder's vectors, once there was nothing to do, or it could not be done."""
_ANY_TEXT = "Hello"


@dataclass(frozen=True)
class Embedded:
    vector: bytes
    refusal: str | None


class Indexer:
    def __init__(
        self,
        database: WritableDatabase,
        mission: Mission,
        embedder: Embedder,
        background: Background,
        clock: Clock,
    ) -> None:
        self._database = database
        self._mission = mission
        self._embedder = embedder
        self._background = background
        self._queue = Queue(database, "embed", clock)
        self._changing_over = threading.Lock()
        self._left: list[int] = []
        self._next_look = float("-inf")
        self._closed = False

    def embed(self, texts: Sequence[str]) -> list[Embedded]:
        vectors = unit_vectors(self._embedder, texts)
        judge = partial(self._mission.refusal_by_topic, embedder=self._embedder)
        refusals = map(judge, texts, vectors)
        return [Embedded(*pair) for pair in zip(pack(vectors), refusals, strict=True)]

    def keep(self, tx: Transaction, vectors: Mapping[str, bytes]) -> None:
        store.put_vectors(tx, self._embedder.name, vectors)

    def enqueue(self, tx: Transaction, seqs: Iterable[int]) -> None:
        self._queue.put(tx, map(str, sorted({seq // EPISODES_PER_TASK for seq in seqs})))

    def is_behind(self) -> bool:
        return bool(self._unembedded())

    def continue_in_background(self) -> None:
        self._background.start(self._step)

    def close(self) -> None:
        """A changeover that began under one wiring does not go on under the next."""
        self._closed = True

    def change_over(self, warn: Callable[[str], None]) -> None:
        """If the bank holds another embedder's vectors, replace some now and the rest later."""
        if self._left and self._background.is_running():
            self._background.start(self._changeover_step)
            return
        if not self._has_to_change_over():
            return
        try:
            for _ in range(EPISODES_CHANGED_OVER_AT_ONCE // EPISODES_PER_TASK):
                if not self._changeover_step():
                    return
        except CloisonError as error:
            warn(f"The change of embedder has stopped, and will be tried again. {error}")
        else:
            self._background.start(self._changeover_step)

    def change_over_in_background(self) -> None:
        if self._has_to_change_over():
            self._background.start(self._changeover_step)

    def finish_changeover(self, progress: Callable[[int, int], None]) -> int:
        """Returns how many episodes were left. It raises what stops it."""
        with self._database.read() as tx:
            if not store.holds_other_vectors(tx, self._embedder.name):
                return 0
            total = len(store.unembedded(tx, self._embedder.name))
        while self._changeover_step(wait=True):
            progress(max(total - len(self._left), 0), total)
        if total:
            progress(total, total)
        return total

    def drop_misshapen(self) -> None:
        """Another model may answer to the same name. Only a vector of its making shows that."""
        with self._database.read() as tx:
            if not store.holds_vectors(tx, self._embedder.name):
                return
        [vector] = unit_vectors(self._embedder, [_ANY_TEXT])
        with self._database.write() as tx:
            store.drop_misshapen_vectors(tx, self._embedder.name, len(vector))

    def finish(self, progress: Callable[[int, int], None]) -> int:
        """Embed all that lacks a vector of this embedder, whatever left it so, and count it."""
        with self._database.write() as tx:
            missing = store.unembedded(tx, self._embedder.name)
            self.enqueue(tx, missing)
        done = 0
        while True:
            with self._queue.claim(impatient=True) as task:
                if task is None:
                    break
                done += self._work(task)
            progress(min(done, len(missing)), len(missing))
        with self._database.write() as tx:
            store.drop_other_vectors(tx, self._embedder.name)
        return done

    def _step(self) -> bool:
        with self._queue.claim() as task:
            if task:
                self._work(task)
        return task is not None

    def _has_to_change_over(self) -> bool:
        if time.monotonic() < self._next_look:
            return False
        try:
            with self._database.read() as tx:
                if store.holds_other_vectors(tx, self._embedder.name):
                    return True
        except StorageError:
            return False  # Whatever the caller does with the bank next reports it.
        self._pause()
        return False

    def _changeover_step(self, *, wait: bool = False) -> bool:
        """Embed the newest that are left, and say whether there are more."""
        if self._closed or not self._changing_over.acquire(blocking=wait):
            return False
        try:
            self._left = self._left or self._unembedded()
            self._embed_stored(self._left[-EPISODES_PER_TASK:])
            del self._left[-EPISODES_PER_TASK:]
            if self._left:
                return True
            with self._database.write() as tx:
                store.retire_other_embedders(tx, self._embedder.name)
        except CloisonError:
            self._pause()
            raise
        else:
            self._pause()
            return False
        finally:
            self._changing_over.release()

    def _pause(self) -> None:
        self._left, self._next_look = [], time.monotonic() + SECONDS_BETWEEN_LOOKS

    def _unembedded(self) -> list[int]:
        with self._database.read() as tx:
            return store.unembedded(tx, self._embedder.name)

    def _work(self, task: Task) -> int:
        first = int(task.key) * EPISODES_PER_TASK
        return self._embed_stored(range(first, first + EPISODES_PER_TASK))

    def _embed_stored(self, seqs: Sequence[int]) -> int:
        with self._database.read() as tx:
            rows = store.to_embed(tx, self._embedder.name, seqs)
        if not rows:
            return 0
        ids, texts, vetted = zip(*rows, strict=True)
        embedded = self.embed(texts)
        with self._database.write() as tx:
            self.keep(tx, {i: found.vector for i, found in zip(ids, embedded, strict=True)})
            for episode_id, was_vetted, found in zip(ids, vetted, embedded, strict=True):
                if found.refusal and not was_vetted and (seq := store.seq_of(tx, episode_id)):
                    store.withhold(tx, seq, found.refusal)
        return len(rows)
