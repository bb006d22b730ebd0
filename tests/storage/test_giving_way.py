from concurrent.futures import ThreadPoolExecutor
from threading import Event

from cloison.storage import background
from cloison.storage.background import Background


def test_work_gives_way_until_the_live_call_ends(monkeypatch):
    monkeypatch.setattr(background, "PATIENCE_SECONDS", 60)
    worker, started, order = Background(), Event(), []

    def work():
        started.set()
        worker.give_way()
        order.append("work")

    with ThreadPoolExecutor(1) as pool, worker.held():
        pool.submit(work)
        assert started.wait(60)
        worker.give_way()  # A live call never waits, not even for itself.
        order.append("turn")

    assert order == ["turn", "work"]


def test_endless_turns_do_not_starve_the_work(monkeypatch):
    monkeypatch.setattr(background, "PATIENCE_SECONDS", 0)
    worker = Background()
    with ThreadPoolExecutor(1) as pool, worker.held():
        assert pool.submit(lambda: worker.give_way() or "done").result(60) == "done"


def test_only_the_calls_of_other_threads_make_work_go_gently():
    worker = Background()
    with ThreadPoolExecutor(1) as pool:
        assert not pool.submit(worker.expects_calls).result()
        with worker.held():
            pass
        assert pool.submit(worker.expects_calls).result()
    assert not worker.expects_calls()
