"""Speed and memory at scale. Times are also given in E, the default embedder's time for one query.

Large banks cycle through LoCoMo's turns, each round with its own threads and dates, and reuse the
vector of a repeated text. Each figure is measured in a fresh process, with distinct questions and
the real embedder, and E is timed in that process on the same questions.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from datetime import timedelta
from itertools import count, islice
from multiprocessing import get_context
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import cloison
from benchmarks import data
from cloison.search.local import LocalEmbedder

QUESTIONS = 300
NOTE_TURNS = 5
NOTES_PER_FOLDER = 100
PROFILES, EPISODES_PER_PROFILE = 500, 200


class Reusing:
    """The default embedder, asked once for each text. It only builds banks, and is never timed."""

    def __init__(self) -> None:
        self._embedder = LocalEmbedder()
        self._vectors: dict[str, Any] = {}
        self.name = self._embedder.name

    def embed(self, texts: Sequence[str]) -> list[Any]:
        new = list(set(texts) - self._vectors.keys())
        self._vectors.update(zip(new, self._embedder.embed(new), strict=True))
        return [self._vectors[text] for text in texts]


class Workload:
    def __init__(self, folder: Path) -> None:
        self._conversations = data.conversations(folder)
        self._embedder = Reusing()
        asked = list(dict.fromkeys(q.text for c in self._conversations for q in c.questions))
        self.questions = asked[:: max(len(asked) // QUESTIONS, 1)]

    def episodes(self) -> Iterator[cloison.Episode]:
        for lap in count():
            for conversation in self._conversations:
                for episode in conversation.episodes:
                    thread = f"{lap}/{conversation.name}/{episode.thread}"
                    yield replace(episode, thread=thread, at=episode.at - timedelta(days=30 * lap))

    def build(self, path: Path, episodes: int, profiles: int = 1, notes: int = 0) -> Path:
        stream = self.episodes()
        with cloison.Home.create(path, profiles=[], embedder=self._embedder) as home:
            for number in range(profiles):
                profile = home.create_profile(f"p{number}")
                self._write_notes(path / "profiles" / profile.name / "wiki", notes)
                profile.retain(list(islice(stream, episodes)))
                profile.index()
        return path

    def _write_notes(self, wiki: Path, notes: int) -> None:
        stream = self.episodes()
        for number in range(notes):
            body = "\n\n".join(episode.text for episode in islice(stream, NOTE_TURNS))
            file = wiki / f"folder-{number // NOTES_PER_FOLDER}" / f"note-{number}.md"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"# Note {number}\n\n{body}\n\nSee [[note-{number // 2}]].\n", "utf-8")


def seconds(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def apart(measure: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(measure, *arguments).result()


def footprint() -> str:
    """Linux counts a parent's memory in a child's `ru_maxrss`, so ask /proc where there is one."""
    status = Path("/proc/self/status")
    if status.exists():
        peak = int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024
    else:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return f"peak {peak / 1e6:.0f} MB, {len(list(Path('/dev/fd').iterdir()))} open files"


def warm_context(path: Path, questions: list[str]) -> str:
    embedder = LocalEmbedder()
    with cloison.Home.open(path, embedder=embedder) as home:
        profile = home.profile("p0")
        first = seconds(profile.context, "What happened on the trip?")
        # In alternation, so that a busy machine slows both alike.
        pairs = [(seconds(profile.context, q), seconds(embedder.embed, [q])) for q in questions]
        times, e = [pair[0] for pair in pairs], median(pair[1] for pair in pairs)
        middle, tail = median(times), quantiles(times, n=20)[-1]
        return (
            f"median {middle * 1e3:.1f} ms = {middle / e:.1f} E, p95 {tail / e:.1f} E "
            f"(E = {e * 1e3:.1f} ms); first call {first:.2f} s; {footprint()}"
        )


def in_turn(path: Path, questions: list[str]) -> str:
    with cloison.Home.open(path) as home:
        profiles = [home.profile(name) for name in home.profiles()]
        times = [
            seconds(profile.context, questions[turn % len(questions)])
            for turn, profile in enumerate(2 * profiles)
        ]
        return f"median {median(times[len(profiles) :]) * 1e3:.1f} ms; {footprint()}"


def retain_rate(path: Path, episodes: list[cloison.Episode]) -> str:
    with cloison.Home.create(path, profiles=[]) as home:
        return (
            f"{len(episodes) / seconds(home.create_profile('p0').retain, episodes):,.0f} a second"
        )


def command_times(path: Path) -> str:
    def run(command: str) -> None:
        line = [sys.executable, "-m", "cloison", *command.split()]
        subprocess.run(line, check=True, capture_output=True, env=environment)

    environment = {**os.environ, "CLOISON_HOME": str(path), "CLOISON_PROFILE": "work"}
    run("init")
    commands = ("--help", "profile list", "memory show")
    return ", ".join(f"{c} {median(seconds(run, c) for _ in range(5)):.2f} s" for c in commands)


ROWS: dict[str, tuple[str, Callable[[Workload, Path], str]]] = {
    "commands": ("commands with no search", lambda _, path: command_times(path)),
    "retain": (
        "retain of 10,000 episodes, before vectors",
        lambda work, path: apart(retain_rate, path, list(islice(work.episodes(), 10_000))),
    ),
    "medium": (
        "warm context(), 10,000 episodes",
        lambda work, path: apart(warm_context, work.build(path, 10_000), work.questions),
    ),
    "large": (
        "warm context(), 100,000 episodes and 10,000 notes",
        lambda work, path: apart(
            warm_context, work.build(path, 100_000, notes=10_000), work.questions
        ),
    ),
    "profiles": (
        f"{PROFILES} profiles of {EPISODES_PER_PROFILE} episodes, used in turn",
        lambda work, path: apart(
            in_turn, work.build(path, EPISODES_PER_PROFILE, PROFILES), work.questions
        ),
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds locomo/")
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS))
    options = parser.parse_args()
    workload = Workload(options.data)
    for title, measure in map(ROWS.__getitem__, options.only):
        with tempfile.TemporaryDirectory() as folder:
            print(f"{title}: {measure(workload, Path(folder, 'home'))}", flush=True)


if __name__ == "__main__":
    main()
