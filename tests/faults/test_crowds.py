"""Many processes on one home at once. All the data is invented."""

import asyncio
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from time import sleep

import pytest

from cloison.jobs import Schedule
from cloison.tasks import Worker
from tests.faults.checks import assert_sound, opened
from tests.faults.children import SEEDS, Child, doom
from tests.support.agents import agent_on, last
from tests.support.knowledge import found, notes, unwarned
from tests.support.mcp_client import in_process
from tests.support.operations import remember
from tests.support.talk import Time, episodes, talk
from tests.support.web import Served, ok

pytestmark = pytest.mark.engines

PROCESSES = 8
ROUNDS = min(len(SEEDS), 3)
URL = "/api/profiles/work/episodes"


def at_once(home, work, **options):
    """What each of eight processes acknowledged."""

    def live(number, acknowledge):
        with opened(home, **options) as own:
            work(own, number, acknowledge)

    children = [Child(partial(live, number)) for number in range(PROCESSES)]
    return [child.wait() for child in children]


@pytest.mark.parametrize("seed", SEEDS)
def test_eight_writers_of_whom_two_are_killed(home, work, tmp_path, seed):
    """No database but the bank exists yet, so they also race to make each of them."""
    documents = notes(tmp_path / "documents", 20)

    def write(home, number, acknowledge):
        if number < 2:
            doom(f"{seed} {number}", steps=10)
        work = home.profile("work")
        for n in range(ROUNDS):
            receipts = work.retain(["Everyone says this.", text := f"Parcel zk{number}x{n} left."])
            assert all(receipt.stored for receipt in receipts)
            acknowledge(("bank", text))
            assert work.recall(text, k=1)[0].text == text
            remember(work, text, "Parcels")
            acknowledge(("memory", text))
            work.handles().wiki.create(f"Note {number} {n}", text)
            acknowledge(("wiki", text))
            talk(work, text)
            acknowledge(("conversations", text))
        with unwarned():  # Another may still be reading the same folder.
            work.knowledge.add(documents)
            work.index()

    acknowledged = [each for child in at_once(home, write) for each in child]
    held = {
        "bank": episodes(work),
        "memory": [line[2:] for line in work.handles().memory.memory.text().splitlines()],
        "wiki": [note.snippet for note in work.handles().wiki.search("Parcel", k=99)],
        "conversations": [said.text for said in work.handles().conversations.search("Parcel", 99)],
    }
    assert len(acknowledged) >= 6 * ROUNDS * 4
    assert [(place, text) for place, text in acknowledged if held[place].count(text) != 1] == []
    assert held["bank"].count("Everyone says this.") == 1
    work.index()
    assert len(found(work, "Le colis")) == 20
    assert_sound(home)


def test_eight_workers_run_each_job_once_and_distil_each_turn_once(home, chat_server):
    agent_on(home, chat_server).ask("Hello")  # It also warms the model's client for the forks.
    home.configure("work", {"distill.use_model": False})
    time, prompts = Time(), [f"Sum up week {n}" for n in range(4)]
    with opened(home, clock=time) as timed:
        work = timed.profile("work")
        talk(work, "We decided to keep Caddy.")
        for n, prompt in enumerate(prompts):
            work.handles().jobs.add(f"job-{n}", prompt, Schedule("cron", "0 10 * * *"))
    time.pass_by(days=1)

    def serve(home, _number, acknowledge):
        asyncio.run(Worker(home, acknowledge).run_due())

    results = [result for child in at_once(home, serve, clock=time) for result in child]
    assert [result.error for result in results if result.error] == []
    asked = [p for request in chat_server.requests for p in prompts if p in last(request)]
    assert sorted(asked) == prompts
    assert episodes(home.profile("work")) == ["We decided to keep Caddy."]
    assert_sound(home)


def test_workers_in_the_background_embed_each_episode_once(home, work, embedder):
    work.retain(parcels := [f"Parcel zk{n} left." for n in range(130)])

    def embed(home, _number, acknowledge):
        def slowly(texts, embed=embedder.embed):
            acknowledge(texts)
            sleep(0.05)  # The others come for a task while this one is leased.
            return embed(texts)

        embedder.embed = slowly
        while home.profile("work").handles().banks.writer().indexer._queue_step():
            pass

    embedded = [text for child in at_once(home, embed) for texts in child for text in texts]
    assert sorted(text for text in embedded if text in parcels) == sorted(parcels)
    assert work.index().embedded == 0


@pytest.mark.engines("sqlite")
def test_a_server_writes_200_messages_among_other_programs(home, work, cli, tmp_path):
    """A command line that is killed, MCP, a backup, and a tool that syncs the folder."""
    has_begun = (tmp_path / "begun").exists

    def repeat(work):
        def run(acknowledge):
            while not has_begun():
                sleep(0.05)
            for n in range(4):
                acknowledge(work(n))
                sleep(0.3)

        return run

    def command(n):
        if n == 1:
            doom(0, steps=2)
        cli("-p", "work", "retain", text := f"The command zk{n} ran.")
        return text

    def tool(n):
        with opened(home) as own, in_process(own.profile("work")) as mcp:
            mcp("retain", text=(text := f"The tool zk{n} ran."))
        return text

    def backup(n):
        cli("export", tmp_path / f"{n}.zip")

    def sync(_):
        with suppress(shutil.Error):  # A journal may vanish while it is listed.
            shutil.copytree(home.path, tmp_path / "synced", dirs_exist_ok=True)

    others = [Child(repeat(each)) for each in (command, tool, backup, sync)]
    try:
        with Served(home) as served, ThreadPoolExecutor(4) as pool:
            client = served.bearer()
            ok(client.post(URL, json={"text": "The server is up."}))
            (tmp_path / "begun").touch()
            messages = [f"Message zk{n}." for n in range(200)]
            list(pool.map(lambda m: ok(client.post(URL, json={"text": m})), messages))
    finally:
        (tmp_path / "begun").touch()
        acknowledged = [text for child in others for text in child.wait() if text]
    assert others[0].was_killed
    assert {*messages, *acknowledged} <= {*episodes(work)}
    assert_sound(home)

    archive = max(tmp_path.glob("*.zip"), key=lambda path: int(path.stem))
    cli.home = tmp_path / "restored"
    cli("import", archive)
    restored = [record["text"] for record in cli.json("-p", "work", "bank", "list")]
    assert restored
    assert restored[::-1] == episodes(work)[: len(restored)]
