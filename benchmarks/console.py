"""The console's pages with 1,000 conversations, 10,000 notes and 100,000 episodes.

The server is a real `cloison serve`, and each time is a whole request from another process.
Times are also given as multiples of the time to fetch a static file in the same run.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from statistics import median

import httpx2

import cloison
from benchmarks.scale import Workload, seconds
from cloison.conversations.messages import Message

CONVERSATIONS, TURNS, NOTES, EPISODES = 1000, 10, 10_000, 100_000
REPEATS = 21
PAGES = {
    "Chat": "/p/p0/chat",
    "Chat, the last page of the rail": "/p/p0/chat?offset=970",
    "Chat, a search": "/p/p0/chat?q=painting",
    "Chat, a conversation": "/p/p0/chat/{conversation}",
    "Memory": "/p/p0/memory",
    "Knowledge": "/p/p0/knowledge",
    "Notes": "/p/p0/notes",
    "Notes, the last page": "/p/p0/notes?offset=9950",
    "Notes, a search": "/p/p0/notes?q=painting",
    "Notes, a note": "/p/p0/notes/read?note=note-100",
    "Episodes": "/p/p0/episodes",
    "Episodes, the last page": "/p/p0/episodes?offset=99950",
    "Episodes, a search": "/p/p0/episodes?q=what+did+they+paint",
    "Review": "/p/p0/review",
    "The cabinet": "/cabinet",
}


def build(workload: Workload, path: Path) -> None:
    workload.build(path, EPISODES, notes=NOTES)
    texts = (episode.text for episode in workload.episodes())
    with cloison.Home.open(path, background=False) as home:
        home.configure("p0", {"distill.automatic": False})
        conversations = home.profile("p0").handles().conversations
        for _ in range(CONVERSATIONS):
            conversation = conversations.start("web")
            for n, text in enumerate(islice(texts, 2 * TURNS)):
                conversations.append(conversation, Message("assistant" if n % 2 else "user", text))


@contextmanager
def served(path: Path) -> Iterator[httpx2.Client]:
    command = [sys.executable, "-m", "cloison", "--home", str(path), "serve", "--port=0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            printed = json.loads(server.stdout.readline())
            with httpx2.Client(base_url=printed["url"], timeout=60, trust_env=False) as client:
                client.get(printed["link"])
                yield client
        finally:
            server.terminate()


def measure(path: Path, conversation: str) -> None:
    with served(path) as client:

        def took(address: str) -> float:
            return seconds(lambda: client.get(address).raise_for_status()) * 1e3

        floor = median(took("/static/mark.svg") for _ in range(REPEATS))
        for name, address in PAGES.items():
            first, *later = (
                took(address.format(conversation=conversation)) for _ in range(REPEATS)
            )
            print(
                f"{name:32} median {median(later):4.0f} ms (x{median(later) / floor:3.0f}), "
                f"worst {max(later):4.0f} ms, first {first:5.0f} ms"
            )
        edited = []
        for n in range(5):
            (path / "profiles/p0/wiki/edited.md").write_text(f"Edit {n}, at {time.time()}\n")
            edited.append(took(PAGES["Notes"]))
        print(f"{'Notes, just after an edit':32} median {median(edited):4.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds locomo/")
    parser.add_argument("--keep", type=Path, help="build the home there, or use the one built")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        path = arguments.keep or Path(scratch, "home")
        if not path.exists():
            build(Workload(arguments.data), path)
        with cloison.Home.open(path, background=False) as home:
            [latest] = home.profile("p0").handles().conversations.latest(1)
        measure(path, latest.id)


if __name__ == "__main__":
    main()
