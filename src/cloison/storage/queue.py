"""The durable, leased work queue.

Its table lives in the database whose work it lists, so work is queued in the same transaction
that makes it necessary, and never crosses a wall. A task whose worker dies is taken again when
its lease ends, so handlers must be safe to run twice.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import uuid4

from cloison.clock import Clock
from cloison.storage.database import Transaction, WritableDatabase

TABLES = """
CREATE TABLE tasks (
    kind TEXT NOT NULL, key TEXT NOT NULL,
    due REAL NOT NULL, attempts INTEGER NOT NULL DEFAULT 0, error TEXT,
    lease TEXT, again INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (kind, key)
);
CREATE INDEX tasks_by_due ON tasks (kind, due)
"""

LEASE_SECONDS = 120
FIRST_RETRY_SECONDS = 30
LONGEST_RETRY_SECONDS = 3600


@dataclass(frozen=True)
class Task:
    """A queued key, as it is leased to one worker."""

    key: str
    lease: str
    attempts: int


@dataclass(frozen=True)
class QueueState:
    tasks: int
    error: str | None


class Queue:
    """The tasks of one kind."""

    def __init__(self, database: WritableDatabase, kind: str, clock: Clock) -> None:
        self._database = database
        self._kind = kind
        self._clock = clock

    def put(self, tx: Transaction, keys: Iterable[str]) -> None:
        """Queue each key once. One that is being worked on will be worked on again."""
        now = self._now()
        tx.execute_many(
            "INSERT INTO tasks (kind, key, due) VALUES (?, ?, ?) "
            "ON CONFLICT (kind, key) DO UPDATE SET again = 1",
            [(self._kind, key, now) for key in keys],
        )

    @contextmanager
    def claim(self, *, impatient: bool = False) -> Iterator[Task | None]:
        """Lease the next task for the block: done if the block ends, retried later if it raises.

        An impatient caller also takes tasks that are leased or waiting for a retry, last.
        """
        task = self._lease(impatient)
        if task is None:
            yield None
            return
        try:
            yield task
        except Exception as error:
            wait = min(FIRST_RETRY_SECONDS * 2 ** (task.attempts - 1), LONGEST_RETRY_SECONDS)
            self._release(task, wait, str(error))
            raise
        except BaseException:
            self._release(task, 0, None)
            raise
        self._finish(task)

    def seize(self, tx: Transaction, key: str) -> Task | None:
        """Lease one key, queued or not, unless it is leased. The caller renews it and drops it."""
        if self.is_leased(tx, key):
            return None
        task = Task(key, uuid4().hex, 1)
        self.drop(tx, key)
        tx.execute(
            "INSERT INTO tasks (kind, key, due, attempts, lease) VALUES (?, ?, ?, ?, ?)",
            self._kind,
            key,
            self._now() + LEASE_SECONDS,
            task.attempts,
            task.lease,
        )
        return task

    def renew(self, tx: Transaction, task: Task) -> bool:
        """Extend a lease, unless another worker has taken the task or it was dropped."""
        mine, until = (self._kind, task.key, task.lease), self._now() + LEASE_SECONDS
        return bool(tx.execute(f"UPDATE tasks SET due = ? WHERE {_HELD}", until, *mine))

    def hasten(self, tx: Transaction, key: str) -> None:
        """End a task's wait for a retry. One that is leased stays with its worker."""
        waiting = "kind = ? AND key = ? AND lease IS NULL"
        tx.execute(f"UPDATE tasks SET due = ? WHERE {waiting}", self._now(), self._kind, key)

    def drop(self, tx: Transaction, key: str) -> None:
        tx.execute("DELETE FROM tasks WHERE kind = ? AND key = ?", self._kind, key)

    def keys(self, tx: Transaction) -> list[str]:
        return [key for (key,) in tx.rows("SELECT key FROM tasks WHERE kind = ?", self._kind)]

    def is_leased(self, tx: Transaction, key: str) -> bool:
        live = "SELECT 1 FROM tasks WHERE kind = ? AND key = ? AND lease IS NOT NULL AND due > ?"
        return bool(tx.row(live, self._kind, key, self._now()))

    def backlog(self) -> QueueState:
        with self._database.read() as tx:
            [row] = tx.rows("SELECT count(*), max(error) FROM tasks WHERE kind = ?", self._kind)
        return QueueState(*row)

    def _lease(self, impatient: bool) -> Task | None:
        lease, now = uuid4().hex, self._now()
        with self._database.write() as tx:
            row = tx.row(
                "UPDATE tasks SET lease = ?, due = ?, again = 0, attempts = attempts + 1 "
                "WHERE kind = ? AND key = "
                "(SELECT key FROM tasks WHERE kind = ? AND (due <= ? OR ?) "
                "ORDER BY due, length(key), key LIMIT 1) "  # numbers, such as mail's, in order
                "RETURNING key, attempts",
                lease,
                now + LEASE_SECONDS,
                self._kind,
                self._kind,
                now,
                impatient,
            )
        return Task(row[0], lease, row[1]) if row else None

    def _finish(self, task: Task) -> None:
        mine = (self._kind, task.key, task.lease)
        with self._database.write() as tx:
            tx.execute(f"DELETE FROM tasks WHERE {_HELD} AND again = 0", *mine)
            tx.execute(
                f"UPDATE tasks SET lease = NULL, due = ?, attempts = 0, error = NULL WHERE {_HELD}",
                self._now(),
                *mine,
            )

    def _release(self, task: Task, wait: float, error: str | None) -> None:
        with self._database.write() as tx:
            tx.execute(
                f"UPDATE tasks SET lease = NULL, due = ?, error = ? WHERE {_HELD}",
                self._now() + wait,
                error,
                self._kind,
                task.key,
                task.lease,
            )

    def _now(self) -> float:
        return self._clock.now().timestamp()


_HELD = "kind = ? AND key = ? AND lease = ?"
