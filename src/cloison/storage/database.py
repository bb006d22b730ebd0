"""The seam between cloison and a database engine.

Each unit of work opens its own connection, so an idle handle holds no file, threads share
nothing, and a cache can be deleted at any moment. SQLite keeps its rollback journal rather than
WAL: readers then create no file, it works on any file system, and erased text lingers in no log.
"""

import os
import sqlite3
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any, Literal, ParamSpec, TypeVar
from uuid import uuid4

from cloison.errors import StorageError
from cloison.files.disk import signature

BUSY_SECONDS = 30
NO_LIMIT = 2**62
_DERIVATIONS_PER_MIGRATION = 1000
# The large cache keeps a big batch in memory, where it blocks no reader, until it commits.
_WRITE_SETTINGS = "PRAGMA synchronous = {}; PRAGMA secure_delete = ON; PRAGMA cache_size = -65536"

Row = tuple[Any, ...]
_P = ParamSpec("_P")
_R = TypeVar("_R")


class DiscardedError(StorageError):
    """A cache could not be trusted and is gone. The same call, made again, rebuilds it."""


def retried_if_discarded(function: Callable[_P, _R]) -> Callable[_P, _R]:
    @wraps(function)
    def retried(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        try:
            return function(*args, **kwargs)
        except DiscardedError:
            return function(*args, **kwargs)

    return retried


class Transaction:
    """Portable SQL with `?` placeholders. What differs between engines is a method here."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def execute(self, sql: str, *values: object) -> int:
        """Run a statement and count the rows that it changed."""
        return self._connection.execute(sql, values).rowcount

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._connection.executemany(sql, rows)

    def rows(self, sql: str, *values: object) -> list[Row]:
        return self._connection.execute(sql, values).fetchall()

    def row(self, sql: str, *values: object) -> Row | None:
        return next(iter(self.rows(sql, *values)), None)

    def value(self, sql: str, *values: object) -> Any:
        row = self.row(sql, *values)
        return row[0] if row else None

    def joined(self, expression: str, source: str, *values: object) -> str:
        """A column of integers as one comma-separated string, far cheaper than a tuple a row."""
        return self.value(f"SELECT group_concat({expression}) FROM {source}", *values) or ""


def placeholders(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


@dataclass(frozen=True)
class Schema:
    """The tables of one kind of database.

    `migrations` is append-only. `derivation` numbers the code that computes the derived columns
    and tables; when it changes, `rederive` computes them again.
    """

    migrations: tuple[str, ...]
    derivation: int = 0
    rederive: Callable[[Transaction], None] | None = None

    @property
    def version(self) -> int:
        return len(self.migrations) * _DERIVATIONS_PER_MIGRATION + self.derivation

    def upgrade(self, tx: Transaction, version: int) -> None:
        applied, derivation = divmod(version, _DERIVATIONS_PER_MIGRATION)
        for migration in self.migrations[applied:]:
            for statement in migration.split(";"):
                tx.execute(statement)
        if applied and derivation != self.derivation and self.rederive:
            self.rederive(tx)


class Database:
    """A database that can only be read."""

    _SYNCHRONOUS = "EXTRA"

    def __init__(self, path: Path, schema: Schema) -> None:
        self._path = path
        self._schema = schema

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """One consistent view. Keep it short: writers wait for it before they commit."""
        with self._transaction("ro") as tx:
            yield tx

    def prepare(self) -> None:
        """Create the database, migrate it, or roll back what a killed writer left half done."""
        with self._explaining():
            self._create()
            with closing(self._connect("rw")) as connection:
                connection.execute("BEGIN IMMEDIATE")
                version = _version(connection)
                if version > self._schema.version:
                    raise self._too_new()
                if version < self._schema.version:
                    self._schema.upgrade(Transaction(connection), version)
                    connection.execute(f"PRAGMA user_version = {self._schema.version}")
                connection.execute("COMMIT")

    @contextmanager
    def _transaction(self, mode: Literal["ro", "rw"]) -> Iterator[Transaction]:
        with self._explaining():
            while (connection := self._begin(mode)) is None:
                self.prepare()
            with closing(connection):
                yield Transaction(connection)
                connection.execute("COMMIT")

    def _begin(self, mode: Literal["ro", "rw"]) -> sqlite3.Connection | None:
        """A connection inside a transaction, or None if the database needs preparing first."""
        if not self._exists():
            return None
        connection, ready = self._connect(mode), False
        try:
            connection.execute("BEGIN" if mode == "ro" else "BEGIN IMMEDIATE")
            ready = _version(connection) == self._schema.version
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_READONLY_ROLLBACK":
                raise
        finally:
            if not ready:
                connection.close()
        return connection if ready else None

    def _exists(self) -> bool:
        return signature(self._path) is not None

    def _address(self, mode: Literal["ro", "rw"]) -> str:
        return f"{self._path.as_uri()}?mode={mode}"

    def _connect(self, mode: Literal["ro", "rw"]) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._address(mode),
            uri=True,
            timeout=BUSY_SECONDS,
            isolation_level=None,
        )
        if mode == "rw":
            try:
                connection.executescript(_WRITE_SETTINGS.format(self._SYNCHRONOUS))
            except sqlite3.Error:
                connection.close()
                raise
        return connection

    def _create(self) -> None:
        # Not with open(): closing any other descriptor on the file would drop SQLite's locks.
        if not self._exists():
            sqlite3.connect(self._path).close()
            self._path.chmod(0o600)

    def _too_new(self) -> StorageError:
        return StorageError(
            f"{self._path} was written by a newer cloison, and was left unchanged. Upgrade cloison."
        )

    def _damaged(self, error: sqlite3.Error) -> StorageError:
        return StorageError(
            f"{self._path} is damaged ({error}), and was left untouched. Restore it from a backup."
        )

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise self._damaged(error) from error
            remedy = _REMEDIES.get(code, "Check the disk, and that cloison is up to date.")
            raise StorageError(f"{self._path} could not be used: {error}. {remedy}") from error


class WritableDatabase(Database):
    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """One transaction: durable when the block ends, undone if it raises."""
        with self._transaction("rw") as tx:
            yield tx


class Cache(WritableDatabase):
    """A database derived from files. It is discarded whenever it cannot be trusted."""

    _SYNCHRONOUS = "NORMAL"

    def _create(self) -> None:
        try:
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise StorageError(
                f"{self._path.parent} could not be created: {error.strerror}. {_CHECK_ACCESS}"
            ) from error
        super()._create()

    def _too_new(self) -> StorageError:
        return self._discard("was written by a newer cloison")

    def _damaged(self, error: sqlite3.Error) -> StorageError:
        return self._discard(f"was damaged ({error})")

    def _discard(self, cause: str) -> StorageError:
        if os.access(self._path.parent, os.W_OK):
            self._path.unlink(missing_ok=True)
        return DiscardedError(f"The index {self._path} {cause}. It is rebuilt on the next call.")


class MemoryCache(Cache):
    """A cache for a place that cannot be written. It lasts as long as this object."""

    def __init__(self, schema: Schema) -> None:
        super().__init__(Path(f"/{uuid4().hex}"), schema)
        self._created = False

    def _exists(self) -> bool:
        return self._created

    def _create(self) -> None:
        # SQLite frees a database in memory when its last connection closes.
        keeper = sqlite3.connect(self._address("rw"), uri=True, check_same_thread=False)
        weakref.finalize(self, keeper.close)
        self._created = True

    def _address(self, mode: Literal["ro", "rw"]) -> str:
        return f"file:/{self._path.name}?vfs=memdb&mode={mode}"


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


_CHECK_ACCESS = "Check that its folder exists and that you may write there."
_REMEDIES = {
    sqlite3.SQLITE_BUSY: f"Another process has held it for {BUSY_SECONDS} s: try again later.",
    sqlite3.SQLITE_FULL: "Free some disk space, then try again.",
    sqlite3.SQLITE_READONLY: _CHECK_ACCESS,
    sqlite3.SQLITE_CANTOPEN: _CHECK_ACCESS,
}
