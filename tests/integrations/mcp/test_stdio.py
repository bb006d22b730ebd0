"""`cloison mcp` as a process, with the bytes of its pipes."""

import json
import os
import select
import socket
import subprocess
import threading
from contextlib import contextmanager

import pytest

import cloison
from cloison.search.endpoint import EndpointEmbedder
from tests.support.embedding_server import EmbeddingServer
from tests.support.homes import folder, write
from tests.support.mcp_client import command
from tests.support.operations import remember
from tests.support.talk import Time, episodes, talk
from tests.support.waiting import PATIENCE, until

HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "test", "version": "1"},
}
ASCII_ONLY = {"LANG": "C", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


class Process:
    def __init__(self, popen):
        self.popen = popen

    def send(self, **message):
        line = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False)
        self.popen.stdin.write(f"{line}\n".encode())
        self.popen.stdin.flush()

    def ask(self, method, params):
        self.send(id=method, method=method, params=params)
        reply = json.loads(self.popen.stdout.readline().decode("utf-8"))
        assert (reply["jsonrpc"], reply["id"]) == ("2.0", method)
        return reply["result"]

    def shake_hands(self):
        result = self.ask("initialize", HELLO)
        self.send(method="notifications/initialized")
        return result

    def call(self, tool, **arguments):
        def result():
            [content] = self.ask("tools/call", {"name": tool, "arguments": arguments})["content"]
            return None if "call again shortly" in content["text"] else content["text"]

        return until(result)

    def hang_up(self):
        """Returns what else it wrote on stdout. It leaves sooner than an embedder is given up."""
        rest, _ = self.popen.communicate(timeout=EndpointEmbedder.timeout / 2)
        assert self.popen.returncode == 0
        return [json.loads(line) for line in rest.splitlines()]


@contextmanager
def started(home, *flags):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        command(home, "work", *flags), env=os.environ | ASCII_ONLY, **pipes
    ) as popen:
        watchdog = threading.Timer(2 * PATIENCE, popen.kill)  # A silence fails, and hangs nothing.
        watchdog.start()
        try:
            yield Process(popen)
        finally:
            watchdog.cancel()
            popen.kill()


def embed_at(home, url):
    home.configure_defaults({"embedder.name": "remote", "embedder.base_url": url})


def has_hung_up(link):
    while select.select([link], [], [], 0)[0]:
        if not link.recv(2**16):
            return True
    return False


def test_it_starts_with_5000_unindexed_notes_a_broken_skill_no_embedder_and_no_locale(home, work):
    work.retain("Quillard ferme tout l'été.")
    remember(work, "Congés en été.", "Agenda")
    for n in range(5000):
        write(folder(home) / f"wiki/{n}.md", f"L'été {n}.".encode())
    write(folder(home) / "skills/broken/SKILL.md", "---\nname: [\n---\n")
    with EmbeddingServer() as embeddings:
        embeddings.reply = (500, "down")
        embed_at(home, embeddings.base_url)
        with started(home) as process:
            assert "Congés en été." in process.shake_hands()["instructions"]
            assert "This result is partial" in process.call("wiki_search", query="été")
            said = process.call("context", message="Quillard ferme en été ?")
            assert process.hang_up() == []

    for part in ("skill broken is broken", "degraded to keywords", "Quillard ferme tout l'été."):
        assert part in said


@pytest.mark.slow
def test_an_embedder_that_never_answers_holds_up_neither_the_handshake_nor_the_exit(home, work):
    work.retain([f"Invoice {n} was paid." for n in range(40)])  # Their vectors are left queued.
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(PATIENCE)
        embed_at(home, f"http://127.0.0.1:{silent.getsockname()[1]}/v1")
        with started(home) as process:
            assert "<identity" in process.shake_hands()["instructions"]
            with silent.accept()[0] as first_call:
                assert first_call.recv(4, socket.MSG_WAITALL) == b"POST"
                assert process.ask("tools/list", {})["tools"]
                assert not has_hung_up(first_call), "The embedder was waited for."
                assert process.hang_up() == []

    assert work.handles().banks.writable.indexer.is_behind()


@pytest.mark.slow
def test_it_tends_its_profile_obeys_new_settings_and_leaves_despite_a_silent_model(home, work):
    with cloison.Home.open(home.path, clock=Time(), background=False) as long_ago:
        talk(long_ago.profile("work"), "We decided to bill Quillard at 60 days.")
        talk(long_ago.profile("homelab"), "We decided to move the NAS to the attic.")
    home.configure_defaults({"embedder.name": "none"})
    with started(home) as process, socket.create_server(("127.0.0.1", 0)) as silent:
        process.shake_hands()
        assert b"1 episode" in process.popen.stderr.readline()

        home.configure("work", {"local_only": True})
        assert "counts as remote" in process.call("recall", query="Quillard")
        home.configure("work", {"local_only": False})

        embed_at(home, f"http://127.0.0.1:{silent.getsockname()[1]}/v1")
        stuck = {"name": "recall", "arguments": {"query": "Quillard"}}
        process.send(id=1, method="tools/call", params=stuck)
        assert select.select([silent], [], [], PATIENCE)[0]
        assert all("error" in reply for reply in process.hang_up())

    assert episodes(work) == ["We decided to bill Quillard at 60 days."]
    assert episodes(home.profile("homelab")) == []


@pytest.mark.parametrize(
    ("options", "said"),
    [(["-p", "wrok"], "homelab, personal, work"), ([], "-p"), (["-p", "personal"], "--local")],
)
def test_a_profile_that_cannot_be_served_is_refused_on_stderr(home, cli, options, said):
    home.configure("personal", {"local_only": True})

    result = cli.run(*options, "mcp")

    assert (result.exit_code, result.stdout) == (1, "")
    assert said in result.stderr
