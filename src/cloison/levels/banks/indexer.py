"""Gives a bank's episodes their vectors, through the queue, and checks their topics on the way."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from cloison.clock import Clock
from cloison.levels.banks import store
from cloison.levels.banks.mission import Mission
from cloison.search.embedder import Embedder, pack, unit_vectors
from cloison.storage.background import Background
from cloison.storage.database import Transaction, WritableDatabase
from cloison.storage.queue import Queue, Task

EPISODES_PER_TASK = 32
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
        with self._database.read() as tx:
            return bool(store.unembedded(tx, self._embedder.name))

    def continue_in_background(self) -> None:
        self._background.start(self._step)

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

    def _work(self, task: Task) -> int:
        first = int(task.key) * EPISODES_PER_TASK
        with self._database.read() as tx:
            rows = store.to_embed(tx, self._embedder.name, range(first, first + EPISODES_PER_TASK))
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
