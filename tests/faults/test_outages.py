"""The database, or the model, goes away in the middle of a turn, and comes back."""

import asyncio
import gc
import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import cloison
from cloison.jobs import Schedule
from cloison.tasks import Worker
from tests.faults.checks import assert_sound, opened
from tests.support.agents import agent_on, said
from tests.support.chat_server import ChatServer, call, stall
from tests.support.talk import Time, episodes
from tests.support.waiting import PATIENCE
from tests.support.web import ok, refused

WORK = "/api/profiles/work"
FACT = "Orvanne signed the quote."


@pytest.fixture(autouse=True)
def no_traceback(caplog):
    gc.collect()  # asyncio logs a task that an earlier test dropped when it is collected.
    yield
    logged = caplog.get_records("call")
    assert [r.getMessage() for r in logged if r.exc_info or r.levelno >= logging.ERROR] == []


@pytest.fixture
def outage(home, engine, request, tmp_path):
    """PostgreSQL crashes. SQLite's files are behind a link, on a disk that is pulled out."""

    @contextmanager
    def of_postgres():
        (server := request.getfixturevalue("postgres")).stop()
        try:
            yield
        finally:
            server.start()

    @contextmanager
    def of_a_disk():
        (disk := tmp_path / "disk").rename(tmp_path / "away")
        try:
            yield
        finally:
            (tmp_path / "away").rename(disk)

    if engine == "postgres":
        return of_postgres
    state = home.path / "profiles/work/state"
    state.symlink_to(state.rename(tmp_path / "disk"))
    return of_a_disk


@contextmanager
def mid_turn(chat_server, ask, reply):
    """The model has had an episode retained, and is about to give `reply`."""
    chat_server.script(call("retain", text=FACT), stalled := stall(reply))
    with ThreadPoolExecutor(1) as aside:
        asking = aside.submit(ask)
        try:
            assert stalled.gate.reached.wait(PATIENCE)
            yield lambda: stalled.release() or asking.result()
        finally:
            stalled.release()


def assert_goes_on(home, agent, chat_server):
    work = home.profile("work")
    [conversation] = work.handles().conversations.latest()
    assert agent.ask("Thanks.", conversation.id).text == "Hello."
    assert FACT in said(chat_server.requests[-1])
    assert chat_server.rejected == []
    # Once as the model retained it, and once as the user's own passage.
    assert sorted(e.voice or "" for e in work.handles().banks.timeline() if e.text == FACT) == [
        "",
        "user",
    ]
    assert set(episodes(work)) == {FACT}
    assert_sound(home)


@pytest.mark.engines
def test_the_database_goes_away(home, work, chat_server, outage):
    agent = agent_on(home, chat_server)
    with (
        mid_turn(chat_server, lambda: agent.ask(FACT), call("recall", query="quote")) as finish,
        outage(),
        pytest.raises(cloison.CloisonError) as raised,
    ):
        finish()
    [conversation] = work.handles().conversations.latest()
    told = str(raised.value)
    assert "Check that it is running" in told or "Connect its disk" in told
    assert f"kept in conversation {conversation.id}" in told
    assert work.handles().banks.timeline()[0].id in told
    assert_goes_on(home, agent, chat_server)


@pytest.mark.engines("postgres")
def test_a_server_outlives_its_database(home, served, cli, chat_server, outage):
    agent, client = agent_on(home, chat_server), served.bearer()
    console = served.owner

    def ask():
        return client.post(f"{WORK}/ask", json={"message": FACT})

    with mid_turn(chat_server, ask, "Noted.") as finish, outage():
        for response in (finish(), ask(), console.get(f"{WORK}/recall?q=quote")):
            assert "Check that it is running" in refused(response, 503)["message"]
        page = console.get("/p/work/chat", headers={"Accept": "text/html"})
        assert (page.status_code, "Check that it is running" in page.text) == (503, True)
        assert "127.0.0.1" not in page.text, "nobody has shown yet that they are the owner"
        assert "Check that it is running" in cli.refused("-p", "work", "recall", "quote")
        assert "Check that it is running" in cli.refused("-p", "work", "memory", "add", "Hello")
    assert_goes_on(home, agent, chat_server)
    assert ok(ask())["text"] == "Hello."
    assert console.get("/p/work/chat").status_code == 200


@pytest.mark.engines("postgres")
def test_a_worker_outlives_its_database_and_repeats_no_run(home, chat_server, outage):
    agent_on(home, chat_server)
    time, results = Time(), []
    with opened(home, clock=time) as timed:
        timed.profile("work").handles().jobs.add("brief", "Sum up", Schedule("cron", "0 10 * * *"))

        def work():
            asyncio.run(Worker(timed, results.append).run_due())

        time.pass_by(days=1)
        with mid_turn(chat_server, work, "Done.") as finish, outage():
            finish()
        [told] = {result.error for result in results}
        assert "Check that it is running" in told
        time.pass_by(minutes=5)
        work()
        assert len(chat_server.requests) == 2
        time.pass_by(days=1)
        work()
    assert (results[-1].job, results[-1].text) == ("brief", "Hello.")


def test_the_model_goes_away(home, work, monkeypatch):
    sleep = asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda _pause_between_attempts: sleep(0))
    with ChatServer() as dying:
        agent, streamed = agent_on(home, dying), []
        with mid_turn(dying, lambda: agent.ask(FACT, on_text=streamed.append), "I have") as finish:
            dying.stop()
            with pytest.raises(cloison.CloisonError, match="kept in conversation") as raised:
                finish()
    assert work.handles().banks.timeline()[0].id in str(raised.value)
    with ChatServer() as back:
        assert_goes_on(home, agent_on(home, back), back)
        assert "".join(streamed) in said(back.requests[-1])
