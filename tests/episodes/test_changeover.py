"""A bank changes over to another embedder by itself, and answers meanwhile."""

import asyncio
import sqlite3
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from cloison import CloisonWarning, Episode, Home
from cloison.episodes import tables
from cloison.episodes.vector_index import EpisodeIndex
from cloison.search import vector_index
from cloison.storage.sqlite import SqliteFile
from cloison.tasks import Worker
from tests.support.waiting import until

BATCH = EpisodeIndex.ROWS_CHANGED_OVER_AT_ONCE
SIZE = BATCH + 40
GATE = "The garden gate sticks"


class Named:
    """The real embedder's vectors, under another name."""

    def __init__(self, name, embedder):
        self.name, self.embedder, self.crates, self.works = name, embedder, 0, True

    def embed(self, texts):
        if not self.works:
            raise OSError("it is down")
        self.crates += sum(text.startswith("Crate") for text in texts)
        same = ["A sealed crate" if text.startswith("Crate") else text for text in texts]
        return [self.embedder.embed([text])[0] for text in same]


@pytest.fixture
def old(tmp_path, embedder, storage):
    """The oldest episode was stored last."""
    options = {"embedder": Named("old", embedder), "storage": storage, "background": False}
    with Home.create(tmp_path / "home", profiles=[], **options) as home:
        notes, at = home.create_profile("notes"), datetime(2026, 1, 1, tzinfo=UTC)
        crates = [Episode(f"Crate {n} is sealed", at + timedelta(n)) for n in range(1, SIZE)]
        notes.retain([*crates, Episode(GATE, at)])
        notes.index()
        return home.path


@pytest.fixture
def new(embedder):
    return Named("new", embedder)


def vectors(home):
    with home.storage.bank("notes").reading(tables.SCHEMA) as tx:
        return Counter(name for (name,) in tx.rows("SELECT embedder FROM vectors"))


@pytest.mark.engines
def test_short_lived_commands_get_there_newest_first(old, new):
    with Home.open(old, embedder=new, background=False) as home:
        with pytest.warns(CloisonWarning, match="keywords for 40 episode"):
            assert GATE in home.profile("notes").context("Which gate sticks?").text
        assert vectors(home) == {"old": SIZE, "new": BATCH}
    assert new.crates == BATCH
    with Home.open(old, embedder=new, background=False) as home:
        assert home.profile("notes").recall("garden gate")[0].signals["meaning"] > 0
        assert vectors(home) == {"new": SIZE}


def test_recording_a_turn_does_a_batch_too(old, new):
    with Home.open(old, embedder=new, background=False) as home:
        home.profile("notes").record("The roof leaks.")
        assert vectors(home) == {"old": SIZE, "new": BATCH + 1}


def test_the_rest_follows_in_the_background(old, new):
    with Home.open(old, embedder=new) as home:
        with pytest.warns(CloisonWarning):
            home.profile("notes").recall("gate")
        until(lambda: vectors(home) == {"new": SIZE})
    assert new.crates == SIZE - 1


def test_the_worker_takes_it_up_with_no_call(old, new):
    with Home.open(old, embedder=new) as home:
        asyncio.run(Worker(home, pytest.fail).run_due())
        until(lambda: vectors(home) == {"new": SIZE})


def test_a_profile_that_only_reads_the_bank_changes_nothing(old, new):
    with Home.open(old, embedder=new, background=False) as home:
        home.create_profile("reader")
        home.configure("reader", {"recall": ["notes"]})
        with pytest.warns(CloisonWarning, match=f"keywords for {SIZE} episode"):
            assert home.profile("reader").recall("gate")[0].text == GATE
        assert vectors(home) == {"old": SIZE}


@pytest.mark.filterwarnings("ignore::cloison.CloisonWarning")
def test_two_embedders_that_write_one_bank_come_to_rest(old, new, embedder):
    both = [new, Named("old", embedder)]

    def embedded_in_a_round():
        before = sum(each.crates for each in both)
        for each in both:
            for _ in range(2):
                with Home.open(old, embedder=each, background=False) as home:
                    home.profile("notes").recall("gate")
        return sum(each.crates for each in both) - before

    assert [bool(embedded_in_a_round()) for _ in range(4)] == [True, True, False, False]
    with Home.open(old, embedder=new, background=False) as home:
        assert vectors(home) == {"old": SIZE, "new": SIZE}


def test_a_failing_embedder_leaves_keywords_and_the_old_vectors(old, new, monkeypatch):
    monkeypatch.setattr(vector_index, "SECONDS_BETWEEN_CHECKS", 0)
    new.works = False
    with Home.open(old, embedder=new, background=False) as home:
        with pytest.warns(CloisonWarning, match="it is down"):
            assert home.profile("notes").recall("gate")[0].text == GATE
        assert vectors(home) == {"old": SIZE}
        new.works = True
        with pytest.warns(CloisonWarning, match="for 40 episode"):
            home.profile("notes").recall("gate")


@pytest.mark.engines("sqlite")
def test_a_read_only_disk_is_tried_once_and_still_answers(old, new, monkeypatch):
    # File modes do not stop root, so SQLite is told what it would find.
    monkeypatch.setattr(
        SqliteFile, "_address", lambda self, _mode: f"{self._path.as_uri()}?mode=ro"
    )
    with Home.open(old, embedder=new) as home:
        with pytest.warns(CloisonWarning) as told:
            assert [home.profile("notes").recall("gate")[0].text for _ in range(3)] == [GATE] * 3
        assert sum("readonly" in str(warning.message) for warning in told) == 1
    assert new.crates == EpisodeIndex.ROWS_PER_TASK


@pytest.mark.engines("sqlite")
def test_a_bank_that_is_up_to_date_is_looked_at_once(old, embedder, monkeypatch):
    statements, connect = [], sqlite3.connect

    def traced(*arguments, **options):
        (connection := connect(*arguments, **options)).set_trace_callback(statements.append)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    with Home.open(old, embedder=Named("old", embedder)) as home:
        for _ in range(3):
            home.profile("notes").recall("gate")
    assert sum("WHERE embedder <" in statement for statement in statements) == 1
