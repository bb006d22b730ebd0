"""The database of a profile's routes: webhooks and mail received, and the mail that waits."""

from cloison.clock import Clock
from cloison.storage import queue
from cloison.storage.database import Databases, Schema, WritableDatabase
from cloison.storage.queue import Queue

_TABLES = """
CREATE TABLE deliveries (
    channel TEXT NOT NULL, id TEXT NOT NULL, at REAL NOT NULL,
    conversation TEXT, after INTEGER, done INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (channel, id)
);
CREATE INDEX deliveries_by_time ON deliveries (channel, at);
CREATE TABLE threads (
    channel TEXT NOT NULL, name TEXT NOT NULL, thread TEXT NOT NULL, PRIMARY KEY (channel, name)
);
CREATE TABLE cursors (
    channel TEXT PRIMARY KEY, mailbox TEXT NOT NULL, since REAL NOT NULL,
    validity INTEGER, uid INTEGER NOT NULL, looked REAL NOT NULL, settings TEXT NOT NULL
)
"""
SCHEMA = Schema((f"{_TABLES}; {queue.TABLES}",))


def database(databases: Databases) -> WritableDatabase:
    return databases.records("routes", SCHEMA)


def mail_queues(held: WritableDatabase, channel: str, clock: Clock) -> tuple[Queue, Queue]:
    """The looks at a mailbox, and its mail by UID."""
    return Queue(held, f"look {channel}", clock), Queue(held, channel, clock)


def mail_failure(databases: Databases, channel: str, clock: Clock) -> str | None:
    """Why the last look, or a mail that still waits, has failed. Asking creates no database."""
    if not (held := database(databases)).exists():
        return None
    looks, mail = mail_queues(held, channel, clock)
    return looks.backlog().error or mail.backlog().error
