"""The CPU time of `record`, from the first turns of one conversation to its 5,000th."""

import argparse
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median, quantiles

import cloison
from benchmarks.lived import INVENTED, people

WINDOW = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=5000)
    count = parser.parse_args().turns
    chats = (
        chat for name in INVENTED for life in people(name, Path()) for chat in life["conversations"]
    )
    said = [turn for chat in chats for turn in chat["turns"]]
    # The same turns are timed each time, under another number, so that none is a mere repeat.
    timed = said[:: len(said) // WINDOW][:WINDOW]

    with (
        tempfile.TemporaryDirectory() as folder,
        cloison.Home.create(Path(folder, "home"), profiles=[]) as home,
    ):
        profile = home.create_profile("long")
        conversation, done = profile.record("Hello"), 0

        def cost(turn: dict) -> float:
            nonlocal done
            done, start = done + 1, time.process_time()
            profile.record(f"{turn['user']} #{done}", turn["assistant"], conversation=conversation)
            return (time.process_time() - start) * 1000

        filler = cycle(said)
        for mark in (WINDOW, count // 5, count):
            for turn in islice(filler, max(mark - done, 0)):
                cost(turn)
            costs = [cost(turn) for turn in timed]
            p90 = quantiles(costs, n=10)[-1]
            print(f"from turn {mark:>5}: median {median(costs):.0f} ms, p90 {p90:.0f}", flush=True)


if __name__ == "__main__":
    main()
