"""What keeping a store costs: a large folder, a large table, and turns taken during an ingest.

All the text is invented, from a seeded choice of words.
"""

import argparse
import random
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from threading import Event

import cloison

WORDS = """
    contrat devis facture client serveur sauvegarde réseau livraison délai tarif réunion projet
    disque routeur banque budget école cours examen voyage train hôtel garantie assurance bail
    le la de du un une et pour avec dans sur avant après signé prévu reporté vérifié changé
"""
EPISODES = 300
ROUNDS = 5
TURNS = {0.0: 50, 1.0: 5}
"""How many are timed under each load in a round, by the seconds between them."""
SETTLING_SECONDS = 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--rows", type=int, default=50_000)
    options = parser.parse_args()
    warnings.simplefilter("ignore", cloison.CloisonWarning)  # Vectors are missing on purpose.
    random.seed(0)

    with tempfile.TemporaryDirectory() as scratch:
        home, folder, table = (Path(scratch, name) for name in ("home", "folder", "prices.csv"))
        write_folder(folder, options.files)
        write_table(table, options.rows)
        with cloison.Home.create(home, profiles=["work"], background=False) as opened:
            sizes(opened.profile("work"), folder, table)
        with cloison.Home.open(home) as opened:
            turns(opened.profile("work"), folder)


def sizes(profile: cloison.Profile, folder: Path, table: Path) -> None:
    knowledge = profile.knowledge
    with timed("add the table, vectors included"):
        knowledge.add(table, "table")
        profile.index()
    with timed("look up a key"):
        [_] = knowledge.lookup("TB-00417")
    with timed("add the folder, until its words can be searched"):
        knowledge.add(folder, "folder")
    with timed("sync the unchanged folder"):
        [source] = knowledge.sync(store="folder")
    print(f"  ({len(source.files):,} files, of which {source.updated} were read again)")
    knowledge.remove(folder)


def turns(profile: cloison.Profile, folder: Path) -> None:
    """Each round times all three loads, so that a machine that drifts moves them together."""
    profile.retain(sentence() for _ in range(EPISODES))
    profile.index()
    profile.knowledge.pause()
    profile.knowledge.add(folder, "backlog")
    for gap, count in TURNS.items():
        timing = partial(latencies, profile, gap, count)
        rounds = [one_round(profile, folder, timing) for _ in range(ROUNDS)]
        for load in rounds[0]:
            ratios = [median(one[load]) / median(one["idle"]) for one in rounds]
            seconds = [each for one in rounds for each in one[load]]
            print(
                f"context(), {gap:g} s apart, {load:10} median {median(seconds) * 1000:5.1f} ms, "
                f"p90 {quantiles(seconds, n=10)[-1] * 1000:5.1f} ms, n = {len(seconds)}; "
                f"x{median(ratios):.2f} (rounds: {min(ratios):.2f} to {max(ratios):.2f})"
            )


def one_round(
    profile: cloison.Profile, folder: Path, timing: Callable[[], list[float]]
) -> dict[str, list[float]]:
    before = timing()
    with reading(profile, folder):
        while_reading = timing()
    profile.knowledge.resume()
    time.sleep(SETTLING_SECONDS)
    while_embedding = timing()
    profile.knowledge.pause()
    time.sleep(SETTLING_SECONDS)
    return {"idle": before + timing(), "reading": while_reading, "embedding": while_embedding}


@contextmanager
def reading(profile: cloison.Profile, folder: Path) -> Iterator[None]:
    """Another thread reads the folder for as long as the block lasts, anew if need be."""
    started, ended = Event(), Event()

    def progress(*_: object) -> None:
        started.set()
        if ended.is_set():
            raise CancelledError

    def read() -> None:
        while not ended.is_set():
            with suppress(CancelledError):
                profile.knowledge.add(folder, "read", progress=progress)
            profile.knowledge.remove(folder, store="read")

    with ThreadPoolExecutor(1) as pool:
        reader = pool.submit(read)
        reader.add_done_callback(lambda _: started.set())
        try:
            started.wait()
            yield
        finally:
            ended.set()
    reader.result()


def latencies(profile: cloison.Profile, gap: float, count: int) -> list[float]:
    seconds = []
    for _ in range(count):
        time.sleep(gap)
        message, start = sentence(), time.perf_counter()
        profile.context(message)
        seconds.append(time.perf_counter() - start)
    return seconds


@contextmanager
def timed(what: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    print(f"{what:50}{time.perf_counter() - start:8.3f} s")


def write_folder(folder: Path, files: int) -> None:
    for number in range(files):
        path = folder / f"{number // 100}/{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"# Note {number}\n\n{' '.join(sentence() for _ in range(8))}\n", "utf-8")


def write_table(path: Path, rows: int) -> None:
    lines = (f"TB-{row:05};{sentence()};{row % 90},50\n" for row in range(rows))
    path.write_text("Réf;Désignation;Prix\n" + "".join(lines), "utf-8")


def sentence() -> str:
    return " ".join(random.choices(WORDS.split(), k=10)).capitalize() + "."


if __name__ == "__main__":
    main()
