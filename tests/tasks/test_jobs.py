import asyncio
from datetime import datetime, timedelta

import pytest

import cloison
from cloison.jobs import CUT_SHORT, Schedule
from cloison.tasks import Worker
from cloison.tasks.jobs import run_job
from tests.support.agents import agent_on
from tests.support.chat_server import ChatServer, call, stall, status
from tests.support.homes import folder, write
from tests.support.waiting import PATIENCE

at = datetime.fromisoformat


@pytest.fixture
def now():
    return [at("2026-10-23T12:00Z")]


@pytest.fixture
def timed(home, embedder, now):
    options = {"embedder": embedder, "clock": lambda: now[0], "background": False}
    with cloison.Home.open(home.path, **options) as opened:
        yield opened


def hire(home, name, server, cron="0 9 * * *"):
    agent_on(home, server, name)
    jobs = home.profile(name).handles().jobs
    jobs.add("brief", "Sum up the day", Schedule("cron", cron))
    return jobs


def run_due(home, workers=1):
    results = []

    async def together():
        await asyncio.gather(*(Worker(home, results.append).run_due() for _ in range(workers)))

    asyncio.run(together())
    return results


@pytest.mark.parametrize(
    ("cron", "start", "expected"),
    [
        ("0 9 * * *", "2026-10-24T00:00Z", ["2026-10-24T07:00Z", "2026-10-25T08:00Z"]),
        ("30 2 * * *", "2026-10-24T12:00Z", ["2026-10-25T00:30Z"]),
        ("30 2 * * *", "2027-03-27T12:00Z", ["2027-03-28T01:00Z"]),
    ],
)
def test_a_job_runs_once_a_day_when_the_clocks_change(timed, now, cron, start, expected):
    now[0], ran = at(start), []
    jobs = timed.profile("work").handles().jobs
    jobs.add("brief", "Sum up", Schedule("cron", cron))
    for _ in range(66):
        now[0] += timedelta(minutes=30)
        while run := jobs.begin("brief", if_due=True):
            jobs.end(run, None, None)
            ran.append(now[0])
    assert ran == list(map(at, expected))


def test_two_workers_catch_up_once_each_job_in_its_own_profile(timed, now):
    with ChatServer() as one, ChatServer() as other:
        servers = {"work": one, "homelab": other}
        for name, server in servers.items():
            hire(timed, name, server)
            write(folder(timed, name) / "MEMORY.md", f"- canary-{name}\n")
        now[0] += timedelta(days=3)
        results = run_due(timed, workers=2) + run_due(timed)
    assert sorted((r.profile, r.error) for r in results) == [("homelab", None), ("work", None)]
    for result in results:
        [sent] = servers[result.profile].raw
        assert [name for name in servers if f"canary-{name}".encode() in sent] == [result.profile]
        conversations = timed.profile(result.profile).handles().conversations
        assert conversations.get(result.conversation).channel == "job"


def test_a_long_run_keeps_its_lease_until_its_job_is_removed(timed, now, chat_server, monkeypatch):
    monkeypatch.setattr("cloison.tasks.jobs.RENEW_SECONDS", 0.01)
    jobs, reply = hire(timed, "work", chat_server), stall()
    chat_server.script(reply)

    async def outlast():
        running = asyncio.create_task(run_job(timed.profile("work"), "brief"))
        assert await asyncio.to_thread(reply.gate.reached.wait, PATIENCE)
        now[0] += timedelta(hours=1)
        async with asyncio.timeout(PATIENCE):
            while jobs.get("brief").status != "running":
                await asyncio.sleep(0.01)
        assert jobs.begin("brief", if_due=False) is None
        jobs.remove("brief")
        return await running

    assert "was stopped" in asyncio.run(outlast()).error


def test_a_killed_run_is_reported_and_not_repeated(timed, now, chat_server):
    jobs = hire(timed, "work", chat_server)
    now[0] += timedelta(days=1)
    assert jobs.begin("brief", if_due=True)
    now[0] += timedelta(hours=1)
    assert (jobs.get("brief").error, jobs.due()) == (CUT_SHORT, [])


def test_the_lasting_worker_runs_what_falls_due(timed, now, chat_server, monkeypatch):
    monkeypatch.setattr("cloison.tasks.POLL_SECONDS", 0.01)
    hire(timed, "work", chat_server)

    async def two_days():
        results = asyncio.Queue()
        serving = asyncio.create_task(Worker(timed, results.put_nowait, "work").run_forever())
        for _ in range(2):
            now[0] += timedelta(days=1)
            assert (await asyncio.wait_for(results.get(), PATIENCE)).text == "Hello."
        serving.cancel()

    asyncio.run(two_days())
    assert len(chat_server.requests) == 2


def test_the_lasting_worker_outlives_a_folder_that_is_away(timed, now, chat_server, monkeypatch):
    monkeypatch.setattr("cloison.tasks.POLL_SECONDS", 0.01)
    hire(timed, "work", chat_server)
    now[0] += timedelta(days=1)
    away = (profiles := timed.path / "profiles").rename(timed.path / "away")
    profiles.touch()

    async def outage():
        results = asyncio.Queue()
        serving = asyncio.create_task(Worker(timed, results.put_nowait).run_forever())
        assert "Could not list" in (await asyncio.wait_for(results.get(), PATIENCE)).error
        profiles.unlink()
        away.rename(profiles)
        assert (await asyncio.wait_for(results.get(), PATIENCE)).text == "Hello."
        serving.cancel()

    asyncio.run(outage())


def test_one_failure_stops_no_other_job(cli, timed, now, chat_server):
    now[0] = at("2020-01-01T00:00Z")
    hire(timed, "work", chat_server).add("second", "Again", Schedule("every", "30m"))
    chat_server.script(status(401))
    write(folder(timed, "education") / "profile.toml", "not toml")
    said = cli.refused("jobs", "run", "--due")
    assert "education failed" in said
    assert "work/brief failed" in said
    assert [job["status"] for job in cli.json("-p", "work", "jobs", "list")] == ["failed", "ok"]
    assert "brief failed: " in cli("-p", "work", "jobs", "list")


def test_jobs_are_checked_paused_and_removed(cli, monkeypatch):
    monkeypatch.setenv("CLOISON_PROFILE", "work")
    assert "bad minute" in cli.refused("jobs", "add", "a", "Hi", "--cron", "61 * * * *")
    assert "such as 30m" in cli.refused("jobs", "add", "a", "Hi", "--every", "0m")
    secret = "mot de passe du NAS : Faux-Mdp-42"
    assert ".env" in cli.refused("jobs", "add", "a", secret, "--every", "1h")
    cli("jobs", "add", "a", "Hi", "--every", "1h")
    assert cli.json("jobs", "pause", "a")["next_run"] is None
    assert cli.json("jobs", "resume", "a")["next_run"]
    assert "no job 'a'" in cli.refused("-p", "homelab", "jobs", "run", "a")
    cli("jobs", "remove", "a")
    assert cli.json("jobs", "list") == []


def test_a_run_gives_its_receipts_and_a_failed_one_its_conversation(cli, timed, chat_server):
    jobs = hire(timed, "work", chat_server)
    chat_server.script(call("memory", action="remove", old="nothing such"), "Saved.", status(401))
    assert "* Not saved" in cli("-p", "work", "jobs", "run", "brief")
    said = cli.refused("-p", "work", "jobs", "run", "brief")
    assert f"conversation {jobs.get('brief').conversation}" in said
