"""Two servers on one PostgreSQL database, under many clients, with one killed midway.

Each client has a token of one profile, writes that profile's marker into all that it sends, and
turns to the other server when its own is gone. The chat model is scripted; the embedder is real.
"""

import argparse
import itertools
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from secrets import token_hex
from statistics import median, quantiles
from typing import Any

import httpx2

import cloison
from cloison.jobs import Schedule
from tests.support.chat_server import ChatServer
from tests.support.postgres import Postgres

PROFILES = ("alpha", "bravo", "charlie", "delta")
JOBS_PER_PROFILE = 3
MARKER = re.compile(r"zq([a-z]+)7x")
JOB = re.compile(r"Run check (\w+-\d+)")
THINGS = ("invoice", "backup", "lesson", "parcel", "contract", "router", "garden", "meeting")


@dataclass
class Tally:
    """Lists only, since threads may append to them."""

    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    acknowledged: list[tuple[str, str, str, dict[str, Any]]] = field(default_factory=list)
    markers: list[bool] = field(default_factory=list)
    """For each one that a client or the model was sent, whether it was foreign."""
    cut: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    job_runs: list[tuple[str, int]] = field(default_factory=list)
    """With the minute of each."""

    def look(self, profile: str, text: str) -> None:
        self.markers += [owner != profile for owner in MARKER.findall(text)]

    def answer(self, request: dict[str, Any]) -> str:
        self.look(request["model"], json.dumps(request))
        if job := JOB.search(json.dumps(request["messages"][-1])):
            self.job_runs.append((job[1], int(time.time() // 60)))
        return "Noted."


def furnish(home: cloison.Home, model: ChatServer) -> None:
    for name in PROFILES:
        settings = {"name": name, "base_url": model.url, "context_window": 32_000}
        home.configure(name, {"model": settings})
        jobs = home.profile(name).handles().jobs
        for number in range(JOBS_PER_PROFILE):
            prompt = f"Run check {name}-{number} on zq{name}7x"
            jobs.add(f"check-{number}", prompt, Schedule("cron", "* * * * *"))


@contextmanager
def server(home: Path) -> Iterator[tuple[subprocess.Popen[bytes], str]]:
    command = [sys.executable, "-m", "cloison", "--home", home, "serve", "--port", "0", "--json"]
    with (
        (home.parent / "servers.log").open("ab") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log) as process,
    ):
        try:
            yield process, json.loads(process.stdout.readline())["url"]
        finally:
            process.terminate()


def call(web: httpx2.Client, kind: str, text: str) -> httpx2.Response:
    if kind == "recall":
        return web.get("recall", params={"q": text})
    return web.post(kind, json={"message" if kind in ("context", "ask") else "text": text})


def client(
    number: int, profile: str, token: str, urls: list[str], end: float, tally: Tally
) -> None:
    rng, servers = random.Random(number), itertools.cycle(urls[:: 1 if number % 8 < 4 else -1])
    with httpx2.Client(headers={"Authorization": f"Bearer {token}"}, timeout=120) as web:
        web.base_url = f"{next(servers)}/api/profiles/{profile}/"
        while time.time() < end:
            [kind] = rng.choices(
                ("episodes", "memory", "ask", "recall", "context"), (4, 1, 1, 2, 2)
            )
            text = f"The {rng.choice(THINGS)} n{token_hex(4)} of zq{profile}7x was checked"
            start = time.perf_counter()
            try:
                answer = call(web, kind, text)
            except httpx2.TransportError as error:
                tally.cut.append(type(error).__name__)
                web.base_url = f"{next(servers)}/api/profiles/{profile}/"
                continue
            tally.seconds[kind].append(time.perf_counter() - start)
            tally.look(profile, answer.text)
            if not answer.is_success:
                tally.refused.append(f"{kind}: {answer.status_code} {answer.text}")
            elif kind in ("episodes", "memory", "ask"):
                tally.acknowledged.append((profile, kind, text, answer.json()))


def is_kept(profile: cloison.Profile, kind: str, text: str, answer: dict[str, Any]) -> bool:
    handles = profile.handles()
    if kind == "episodes":
        return [record.text for record in handles.banks.find([answer["id"]]).values()] == [text]
    if kind == "memory":
        return sum(handles.journal.read(day).count(text) for day in handles.journal.days()) == 1
    entries = handles.conversations.entries(answer["conversation"])
    return [entry.message.text for entry in entries] == [text, answer["text"]]


def report(home: cloison.Home, tally: Tally, seconds: float) -> bool:
    lost = [
        write for write in tally.acknowledged if not is_kept(home.profile(write[0]), *write[1:])
    ]
    doubled = len(tally.job_runs) - len(set(tally.job_runs))
    answered = sum(map(len, tally.seconds.values()))
    print(f"answered: {answered:,} ({answered / seconds:.0f} a second)")
    for kind, times in sorted(tally.seconds.items()):
        print(f"  {kind}: median {median(times):.2f} s, p95 {quantiles(times, n=20)[-1]:.2f} s")
    print(f"cut off: {dict(Counter(tally.cut))}; refused: {len(tally.refused)}", *tally.refused[:3])
    print(f"acknowledged writes: {len(tally.acknowledged):,}, lost: {len(lost)}", *lost[:3])
    print(f"job runs: {len(tally.job_runs)}, doubled: {doubled}")
    print(f"markers seen: {len(tally.markers):,}, foreign: {sum(tally.markers)}")
    return not (lost or doubled or any(tally.markers) or tally.refused)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=300)
    options, tally = parser.parse_args(), Tally()
    with ExitStack() as stack:
        path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "home")
        url = stack.enter_context(Postgres(settings={})).url
        made = cloison.Home.create(path, profiles=PROFILES, storage=url, background=False)
        home, model = stack.enter_context(made), stack.enter_context(ChatServer())
        model.respond = tally.answer
        furnish(home, model)
        (victim, first), (_, second) = (stack.enter_context(server(path)) for _ in range(2))
        end = time.time() + options.seconds
        with ThreadPoolExecutor(options.clients) as threads:
            clients = [
                threads.submit(
                    client, n, name, home.access.issue(name, "load")[1], [first, second], end, tally
                )
                for n, name in zip(range(options.clients), itertools.cycle(PROFILES))
            ]
            time.sleep(options.seconds / 2)
            victim.kill()
        for finished in clients:
            finished.result()
        if not report(home, tally, options.seconds):
            sys.exit((path.parent / "servers.log").read_text()[-4000:])


if __name__ == "__main__":
    main()
