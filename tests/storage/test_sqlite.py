import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from cloison import CloisonError
from cloison.storage import sqlite
from cloison.storage.database import Database, Schema, WritableDatabase, retried_if_discarded
from cloison.storage.sqlite import CacheFile, SqliteFile

SCHEMA = Schema(("CREATE TABLE things (name TEXT)",))


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "things.sqlite"
    with WritableDatabase(SqliteFile(path), SCHEMA).write() as tx:
        tx.execute("INSERT INTO things VALUES (?)", "kept")
    return path


def names(place):
    with Database(place, SCHEMA).read() as tx:
        return tx.rows("SELECT * FROM things")


def test_a_damaged_database_is_left_untouched_and_a_damaged_cache_is_rebuilt(path):
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(CloisonError, match=r"damaged.*backup"):
        names(SqliteFile(path))
    assert path.read_bytes() == b"not a database" * 100
    assert retried_if_discarded(names)(CacheFile(path)) == []


def test_a_reader_recovers_from_a_writer_that_was_killed_midway(path):
    script = (
        "import os, sqlite3, sys; c = sqlite3.connect(sys.argv[1]); "
        "c.execute('PRAGMA cache_size = 1'); "
        "c.executemany('INSERT INTO things VALUES (?)', [('x' * 999,)] * 999); os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", script, path], check=False)
    assert path.with_name(f"{path.name}-journal").exists()
    assert names(SqliteFile(path)) == [("kept",)]


def test_a_lock_that_lasts_is_explained(path, monkeypatch):
    monkeypatch.setattr(sqlite, "BUSY_SECONDS", 0)
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(CloisonError, match="Another process"):
            names(SqliteFile(path))


def test_an_older_database_is_read_on_a_disk_that_cannot_be_written(path, monkeypatch):
    monkeypatch.setattr(SqliteFile, "_address", lambda _self, _mode: f"{path.as_uri()}?mode=ro")
    newer = Schema((*SCHEMA.migrations, "ALTER TABLE things ADD size INTEGER DEFAULT 3"))
    before, file = path.read_bytes(), SqliteFile(path)
    for reading in (file.reading, file.snapshot):
        with reading(newer) as tx:
            assert tx.rows("SELECT name, size FROM things") == [("kept", 3)]
    with pytest.raises(CloisonError, match="writable"), file.writing(newer):
        pass
    assert path.read_bytes() == before
