import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from cloison import CloisonError
from cloison.storage import database, postings
from cloison.storage.database import Cache, Database, Schema, WritableDatabase

FIRST = "CREATE TABLE things (name TEXT)"
SECOND = "ALTER TABLE things ADD COLUMN size INTEGER DEFAULT 7"


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "odd ?#% name.sqlite"
    with WritableDatabase(path, Schema((FIRST,))).write() as tx:
        tx.execute("INSERT INTO things VALUES (?)", "kept")
    return path


def names(db):
    with db.read() as tx:
        return tx.rows("SELECT * FROM things")


def test_an_older_database_is_migrated_with_its_rows(path):
    assert names(Database(path, Schema((FIRST, SECOND)))) == [("kept", 7)]


def test_a_migration_that_fails_changes_nothing(path):
    before = path.read_bytes()
    with pytest.raises(CloisonError):
        names(Database(path, Schema((FIRST, f"{SECOND}; NOT SQL"))))
    assert path.read_bytes() == before


def test_derived_data_is_computed_again_when_its_code_changes(path):
    schema = Schema((FIRST,), 1, lambda tx: tx.execute("UPDATE things SET name = name || '!'"))
    assert names(Database(path, schema)) == names(Database(path, schema)) == [("kept!",)]


def test_a_newer_database_is_refused_and_left_unchanged(path):
    names(Database(path, Schema((FIRST, SECOND))))
    before = path.read_bytes()
    with pytest.raises(CloisonError, match="newer cloison"):
        names(Database(path, Schema((FIRST,))))
    assert path.read_bytes() == before


def test_a_damaged_database_is_left_untouched_and_a_damaged_cache_is_rebuilt(path):
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(CloisonError, match=r"damaged.*backup"):
        names(Database(path, Schema((FIRST,))))
    assert path.read_bytes() == b"not a database" * 100
    assert database.retried_if_discarded(names)(Cache(path, Schema((FIRST,)))) == []


def test_a_reader_recovers_from_a_writer_that_was_killed_midway(path):
    script = (
        "import os, sqlite3, sys; c = sqlite3.connect(sys.argv[1]); "
        "c.execute('PRAGMA cache_size = 1'); "
        "c.executemany('INSERT INTO things VALUES (?)', [('x' * 999,)] * 999); os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", script, path], check=False)
    assert path.with_name(f"{path.name}-journal").exists()
    assert names(Database(path, Schema((FIRST,)))) == [("kept",)]


def test_a_lock_that_lasts_is_explained(path, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0)
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(CloisonError, match="Another process"):
            names(Database(path, Schema((FIRST,))))


def test_postings_come_and_go_with_their_documents(tmp_path):
    with WritableDatabase(tmp_path / "p", Schema((postings.TABLES,))).write() as tx:
        postings.add(tx, {1: ["a", "b", "a"], 2: ["b"], 3: [], 2**30: ["c"] * 5000})
        postings.remove(tx, [2, 99])
        matches = postings.fetch(tx, ["a", "b", "c", "unknown"])
    assert (matches.documents, matches.total_length) == (3, 5003)
    found = {term: rows.tolist() for term, rows in matches.postings.items()}
    assert found == {"a": [[1, 2, 3]], "b": [[1, 1, 3]], "c": [[2**30, 1023, 5000]]}
