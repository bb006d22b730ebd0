"""Gives a store's passages their vectors, through the queue."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from cloison.clock import Clock
from cloison.knowledge import tables
from cloison.knowledge.windows import windows
from cloison.search.embedder import Embedder, pack, unit_vectors
from cloison.storage.background import Background
from cloison.storage.database import WritableDatabase
from cloison.storage.queue import Queue, Task

PASSAGES_PER_TASK = 16
WINDOWS_AT_ONCE = 32
REST_SECONDS = 0.06
"""During a conversation, windows go one by one with this rest between, so few turns meet one."""


@dataclass(frozen=True, eq=False)
class Indexer:
    cache: Callable[[], WritableDatabase]
    embedder: Embedder
    background: Background
    clock: Clock
    stopped: Callable[[], bool]
    """Asked before each task."""

    def pending(self) -> int:
        with self.cache().read() as tx:
            return len(tables.unembedded(tx, self.embedder.name))

    def last_error(self) -> str | None:
        return self._queue.backlog().error

    def keep_only(self, dimensions: int) -> None:
        with self.cache().write() as tx:
            tables.drop_misshapen_vectors(tx, self.embedder.name, dimensions)

    def finish(self, progress: Callable[[int, int], None]) -> int:
        """Embed all that lacks a vector of this embedder, unless stopped, and count it."""
        total, done = self._enqueue(), 0
        while not self.stopped():
            with self._queue.claim(impatient=True) as task:
                if task is None:
                    with self.cache().write() as tx:
                        tables.drop_other_vectors(tx, self.embedder.name)
                    break
                done += self._work(task)
            if total:
                progress(min(done, total), total)
        if done < total and not self.stopped():  # Equal texts were embedded once.
            progress(total, total)
        return done

    def step(self) -> bool:
        """One background step."""
        if self.stopped() or not (self._queue.backlog().tasks or self._enqueue()):
            return False
        with self._queue.claim() as task:
            if task:
                self._work(task)
        return task is not None

    def advance(self, tasks: int) -> None:
        """Do at most this many tasks, for a caller who is waiting."""
        for _ in range(tasks):
            if not self.step():
                return
        if not self._queue.backlog().tasks:
            self._enqueue()

    @property
    def _queue(self) -> Queue:
        return Queue(self.cache(), "embed", self.clock)

    def _enqueue(self) -> int:
        """Queue what lacks a vector. Once nothing does, a former embedder's vectors go."""
        with self.cache().write() as tx:
            missing = tables.unembedded(tx, self.embedder.name)
            self._queue.put(tx, map(str, sorted({doc // PASSAGES_PER_TASK for doc in missing})))
            if not missing:
                tables.drop_other_vectors(tx, self.embedder.name)
        return len(missing)

    def _work(self, task: Task) -> int:
        first = int(task.key) * PASSAGES_PER_TASK
        with self.cache().read() as tx:
            rows = tables.to_embed(tx, self.embedder.name, range(first, first + PASSAGES_PER_TASK))
        cut = {digest: windows(text) for digest, text in rows}
        vectors = self._vectors([text for parts in cut.values() for text in parts])
        packed = {digest: list(islice(vectors, len(parts))) for digest, parts in cut.items()}
        with self.cache().write() as tx:
            tables.put_vectors(tx, self.embedder.name, packed)
        return len(rows)

    def _vectors(self, texts: list[str]) -> Iterator[bytes]:
        while texts:
            count = WINDOWS_AT_ONCE
            if self.background.expects_calls():
                count = 1
                time.sleep(REST_SECONDS)
            self.background.give_way()
            yield from pack(unit_vectors(self.embedder, texts[:count]))
            texts = texts[count:]
