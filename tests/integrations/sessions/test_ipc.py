"""The hook beside a running server, and beside what is left of one."""

import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest

import cloison
from cloison.integrations.sessions import ipc_client, standalone
from cloison.integrations.sessions.answer import answer
from cloison.integrations.sessions.ipc_client import Call
from tests.support.hooks import OPEN, Hook, event, serving, transcripts
from tests.support.talk import episodes
from tests.support.waiting import PATIENCE, until

FACT = "Orvanne confirmed the 30 June deadline."
PATIENT_COMMAND = f"""
import runpy
from cloison.integrations.sessions import ipc_client
ipc_client.GREETING_SECONDS = ipc_client.ANSWER_SECONDS = {PATIENCE}
runpy.run_module("cloison", run_name="__main__")
"""


@pytest.fixture(autouse=True)
def patient_clients(monkeypatch):
    """A server in this process greets late if it is collecting garbage, or loading a model."""
    monkeypatch.setattr(ipc_client, "GREETING_SECONDS", PATIENCE)
    monkeypatch.setattr(ipc_client, "ANSWER_SECONDS", PATIENCE)


@contextmanager
def stand_in(home):
    """A listening socket where a server's would be."""
    (folder := ipc_client.folder_of(home.path)).mkdir(0o700, exist_ok=True)
    path = folder / f"{ipc_client.prefix()}0.sock"
    path.with_suffix(".key").write_text("key\n")
    with ipc_client.address_of(path) as address:
        listener = socket.create_server(address, family=socket.AF_UNIX)
    with listener:
        yield listener


def test_a_server_does_all_the_work_however_long_its_path(tmp_path, embedder, cli, monkeypatch):
    monkeypatch.delattr(standalone, "answer")
    cli.home, hook = tmp_path / ("long" * 30), Hook(cli)
    with cloison.Home.create(cli.home, profiles=["work"], embedder=embedder) as home:
        with serving(home):
            assert "<identity" in hook.start()
            hook.turn(FACT)
            until(lambda: episodes(home.profile("work")))
            assert "30 June" in hook.prompt("When is Orvanne's deadline?", "s2")
            assert "Choose from: work" in cli.refused("-p", "wrok", "hook", stdin=event("Stop"))
        assert transcripts(home.profile("work"))[0] == [FACT, "Noted."]
    assert [path.name for path in ipc_client.folder_of(cli.home).iterdir()] in ([], ["lock"])


def test_with_a_server_the_hook_imports_next_to_nothing(home):
    command = [sys.executable, "-X", "importtime", "-c", PATIENT_COMMAND, "-p", "work", "hook"]
    environment = {"CLOISON_HOME": str(home.path), "ALL_PROXY": "http://127.0.0.1:9"}
    with serving(home):
        done = subprocess.run(
            command, input=event("SessionStart"), env=environment, capture_output=True, text=True
        )
    assert "<identity" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "cloison.integrations.hooks" in imported
    assert not imported & {"cloison.home", "cloison.context", "asyncio", "sqlite3", "ssl"}


def test_one_server_of_two_may_stop_and_a_dead_one_is_cleared(home, cli):
    with stand_in(home):
        [dead] = ipc_client.sockets_of(home.path)
    assert "<identity" in Hook(cli).start()
    with serving(home):
        assert not dead.exists()
        with serving(home):
            assert len(ipc_client.sockets_of(home.path)) == 2
        assert "<identity" in ipc_client.ask(home.path, OPEN).text
    assert ipc_client.ask(home.path, OPEN) is None


def test_a_frozen_server_is_handed_nothing(home, work, cli, monkeypatch):
    monkeypatch.setattr(ipc_client, "GREETING_SECONDS", 0.01)
    with stand_in(home) as listener:
        Hook(cli).prompt(FACT)
        with listener.accept()[0] as link:
            assert link.recv(100) == b""
    assert transcripts(work) == [[FACT]]


@pytest.mark.parametrize("verb", ["prompt", "record"])
def test_a_server_that_dies_before_answering_leaves_one_record(home, work, verb):
    def work_then_die():
        with listener.accept()[0] as link, link.makefile("rb") as stream:
            link.sendall(ipc_client.greeting(home.path))
            stream.readline()
            answer(home, Call.read(stream.readline()))

    call = Call(verb, "work", False, "test", "s1", FACT, "Noted.")
    with stand_in(home) as listener:
        (server := threading.Thread(target=work_then_die)).start()
        assert ipc_client.ask(home.path, call) is None
        server.join()
    once = transcripts(work)
    assert not standalone.answer(home, call).error
    assert transcripts(work) == once != []


def test_the_hatch_needs_its_key_a_private_folder_and_the_same_home(home, tmp_path):
    with serving(home):
        (alias := tmp_path / "moved").symlink_to(home.path)
        assert ipc_client.ask(alias, OPEN) is None
        ipc_client.folder_of(home.path).chmod(0o777)
        assert ipc_client.ask(home.path, OPEN) is None
        ipc_client.folder_of(home.path).chmod(0o700)
        assert ipc_client.ask(home.path, OPEN)
        ipc_client.sockets_of(home.path)[0].with_suffix(".key").write_text("wrong\n")
        assert ipc_client.ask(home.path, OPEN) is None
