import shutil
from threading import Event
from types import SimpleNamespace

import pytest

import cloison
from cloison.levels.reference.knowledge.indexer import PASSAGES_PER_TASK
from tests.support.homes import folder
from tests.support.knowledge import Recording, found, notes

COUNT = 2 * PASSAGES_PER_TASK + 1


@pytest.fixture
def recording(embedder):
    return Recording(embedder)


@pytest.fixture
def filled(home, tmp_path):
    home.profile("work").knowledge.add(notes(tmp_path / "notes", COUNT))
    return lambda embedder, background=False: cloison.Home.open(
        home.path, embedder=embedder, background=background
    )


def test_words_are_found_before_the_vectors_exist_and_the_search_says_so(filled, work):
    with pytest.warns(cloison.CloisonWarning, match=f"{COUNT} passages .* no vectors yet"):
        assert "zk7." in work.knowledge.search("zk7")[0].text
    reports = []

    assert work.index(lambda *report: reports.append(report)).embedded == COUNT

    assert reports[-1] == ("vectors of default", COUNT, COUNT)
    assert found(work, "zk7")


def test_a_pause_stops_work_under_way_outlives_the_cache_and_resumes(filled, work, recording):
    recording.before = work.knowledge.pause
    with filled(recording) as other, pytest.warns(cloison.CloisonWarning, match="kb resume"):
        stopped = other.profile("work").index()
    assert (0 < stopped.embedded < COUNT, stopped.complete) == (True, False)

    work.knowledge.resume()

    assert work.index().embedded == COUNT - stopped.embedded


def test_a_pause_is_not_kept_in_the_cache(home, filled, work):
    work.knowledge.pause()
    shutil.rmtree(folder(home) / "cache")
    assert work.knowledge.paused


def test_a_failing_embedder_degrades_the_search_and_its_work_stays_queued(filled, work, recording):
    recording.before = lambda: 1 / 0
    with filled(recording) as broken:
        with pytest.warns(cloison.CloisonWarning, match="degraded"):
            assert not broken.profile("work").index().complete
        with pytest.warns(cloison.CloisonWarning, match="degraded"):
            assert found(broken.profile("work"), "zk7")

    assert work.index().embedded == COUNT


def test_the_vectors_of_another_embedder_are_never_used(filled, work, embedder):
    work.index()
    with filled(Recording(embedder, "another")) as switched:
        profile = switched.profile("work")
        with pytest.warns(cloison.CloisonWarning, match="no vectors yet"):
            assert profile.knowledge.search("parcel") == []
        assert profile.index().embedded == COUNT
        assert profile.knowledge.search("parcel")


def test_a_model_of_another_size_under_the_same_name_is_noticed(filled, work, embedder):
    work.index()
    halved = SimpleNamespace(name=embedder.name, embed=lambda texts: embedder.embed(texts)[:, :192])
    with filled(halved) as switched:
        with pytest.warns(cloison.CloisonWarning, match="no vectors yet"):
            assert found(switched.profile("work"), "zk7")
        assert switched.profile("work").index().embedded == COUNT


def test_with_no_embedder_keywords_serve_without_complaint(filled):
    with filled("none") as plain:
        assert found(plain.profile("work"), "zk7")
        assert plain.profile("work").index().complete


def test_a_long_running_process_embeds_in_the_background(filled, work, recording):
    last = Event()
    recording.before = lambda: len(recording.texts) == COUNT and last.set()
    with filled(recording, background=True) as running:
        running.profile("work").knowledge.sync()
        assert last.wait(60)

    assert work.index().embedded == 0
