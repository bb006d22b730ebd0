from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event, current_thread

from cloison.errors import InputError
from cloison.storage import background
from cloison.storage.background import Background, Runner, WorkStatus
from tests.support.waiting import PATIENCE


def test_background_work_waits_for_live_calls_and_leaves_no_thread(monkeypatch):
    monkeypatch.setattr(background, "QUIET_SECONDS", 0.01)
    worker, ran, threads = Background(), Event(), set()

    def endless():
        threads.add(current_thread())
        ran.set()
        return True

    with closing(worker):
        with worker.held():
            worker.start(endless)
            assert not ran.wait(0.1)
        assert ran.wait(PATIENCE)
    assert [thread.is_alive() for thread in threads] == [False]


def test_work_gives_way_until_the_live_call_ends(monkeypatch):
    monkeypatch.setattr(background, "PATIENCE_SECONDS", PATIENCE)
    worker, started, order = Background(), Event(), []

    def work():
        started.set()
        worker.give_way()
        order.append("work")

    with ThreadPoolExecutor(1) as pool, worker.held():
        pool.submit(work)
        assert started.wait(PATIENCE)
        worker.give_way()  # A live call never waits, not even for itself.
        order.append("turn")

    assert order == ["turn", "work"]


def test_endless_turns_do_not_starve_the_work(monkeypatch):
    monkeypatch.setattr(background, "PATIENCE_SECONDS", 0)
    worker = Background()
    with ThreadPoolExecutor(1) as pool, worker.held():
        assert pool.submit(lambda: worker.give_way() or "done").result(PATIENCE) == "done"


def test_only_the_calls_of_other_threads_make_work_go_gently():
    worker = Background()
    with ThreadPoolExecutor(1) as pool:
        assert not pool.submit(worker.expects_calls).result()
        with worker.held():
            pass
        assert pool.submit(worker.expects_calls).result()
    assert not worker.expects_calls()


def finished(runner):
    """They run in order, so the last one's turn tells that the others are over."""
    turn = Event()
    runner.submit("last", lambda _: turn.set())
    assert turn.wait(PATIENCE)
    return {key: status for key, status in runner.statuses().items() if key != "last"}


def test_one_that_is_cancelled_stops_at_its_next_report():
    runner, begun, gate, steps = Runner(Background()), Event(), Event(), []

    def work(report):
        report("", 1, 3)
        begun.set()
        gate.wait(PATIENCE)
        report("", 2, 3)
        steps.append("went on")

    runner.submit("a", work)
    assert begun.wait(PATIENCE)
    assert runner.statuses() == {"a": WorkStatus("running", "", 1, 3)}
    runner.cancel("a")
    gate.set()
    assert (finished(runner), steps) == ({}, [])


def test_a_failure_is_kept_until_a_retry_and_stops_no_other():
    def refuse(_):
        raise InputError("Mend it.")

    runner = Runner(Background())
    runner.submit("a", refuse)
    runner.submit("b", lambda _: 1 / 0)
    left = finished(runner)
    assert left["a"] == WorkStatus("failed", problem="Mend it.")
    assert "ZeroDivisionError" in left["b"].problem

    runner.submit("a", lambda _: None)
    assert list(finished(runner)) == ["b"]


def test_closing_the_home_stops_every_runner_at_its_next_report():
    home, begun, gate, threads, steps = Background(), Event(), Event(), [], []

    def work(report):
        threads.append(current_thread())
        begun.set()
        gate.wait(PATIENCE)
        report("", 1, 2)
        steps.append("went on")

    (runner := Runner(home)).submit("a", work)
    runner.submit("b", steps.append)
    assert begun.wait(PATIENCE)
    home.close()
    gate.set()
    threads[0].join(PATIENCE)
    assert (runner.statuses(), steps) == ({}, [])
