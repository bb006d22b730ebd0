"""Search time, and time from start to first answer, against mem0 on the same episodes.

mem0 runs in its own environment (`pip install mem0ai sentence-transformers`), set up for speed:
no LLM, no BM25, no spaCy, its default local Qdrant, and an embedder half the depth of ours.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from statistics import median

from benchmarks.scale import Workload

EPISODES = 5000
QUESTIONS = 100
STARTS = 3

OUR_WORKER = """
import json, sys, time
import cloison
profile = cloison.Home.open(sys.argv[1]).profile("p0")
for question in json.load(sys.stdin):
    start = time.perf_counter()
    assert profile.recall(question, k=10)
    print(time.perf_counter() - start, flush=True)
"""


def run(command: list[object], texts: list[str], *, offline: bool) -> tuple[float, list[float]]:
    """The time until a new process has dealt with the first text, and its time for each."""
    environment = {**os.environ, "HF_HUB_OFFLINE": str(int(offline))}
    start = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
    ) as process:
        process.stdin.write(json.dumps(texts).encode())
        process.stdin.close()
        first = process.stdout.readline()
        elapsed, lines = time.perf_counter() - start, [first, *process.stdout]
    if process.returncode:
        sys.exit(f"{command[0]} failed.")
    return elapsed, list(map(float, lines))


def measure(command: list[object], questions: list[str]) -> tuple[float, float]:
    _, times = run(command, questions, offline=True)
    starts = [run(command, [question], offline=True)[0] for question in questions[:STARTS]]
    return median(times[1:]), median(starts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds locomo/")
    parser.add_argument("python", type=Path, help="the interpreter of mem0's environment")
    options = parser.parse_args()
    workload, worker = Workload(options.data), Path(__file__).with_name("mem0_worker.py")
    questions = workload.questions[:QUESTIONS]
    with tempfile.TemporaryDirectory() as scratch:
        home = workload.build(Path(scratch, "home"), EPISODES)
        texts = [f"{e.speaker}: {e.text}" for e in islice(workload.episodes(), EPISODES)]
        run([options.python, worker, "add", scratch], texts, offline=False)
        ours = measure([sys.executable, "-c", OUR_WORKER, home], questions)
        theirs = measure([options.python, worker, "search", scratch], questions)
    for title, us, them in zip(("search", "start to first answer"), ours, theirs, strict=True):
        print(
            f"{title}: cloison {us * 1e3:.1f} ms, mem0 {them * 1e3:.1f} ms: {them / us:.1f} times"
        )


if __name__ == "__main__":
    main()
