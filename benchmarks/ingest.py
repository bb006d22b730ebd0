"""What keeping a store costs: a large folder, a large table, and turns taken during an ingest.

All the text is invented, from a seeded choice of words.
"""

import argparse
import random
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles

import cloison

WORDS = """
    contrat devis facture client serveur sauvegarde réseau livraison délai tarif réunion projet
    disque routeur banque budget école cours examen voyage train hôtel garantie assurance bail
    le la de du un une et pour avec dans sur avant après signé prévu reporté vérifié changé
"""
EPISODES = 300
TURNS = {0.0: 200, 1.0: 20}
"""How many are timed, by the seconds between them."""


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
    """Each loaded run stands between two idle ones, so that a drifting machine shows."""
    profile.retain(sentence() for _ in range(EPISODES))
    profile.index()
    knowledge = profile.knowledge
    knowledge.pause()
    for gap, count in TURNS.items():
        before = latencies(profile, gap, count)
        with ThreadPoolExecutor(1) as pool:
            adding = pool.submit(knowledge.add, folder)
            reading = latencies(profile, gap, count, until=adding.done)
            adding.result()
        knowledge.resume()
        time.sleep(2)
        embedding = latencies(profile, gap, count)
        knowledge.pause()
        knowledge.remove(folder)
        time.sleep(2)
        idle = before + latencies(profile, gap, count)
        for load, seconds in (("idle", idle), ("reading", reading), ("embedding", embedding)):
            print(
                f"context(), {gap:g} s apart, {load:10} median {median(seconds) * 1000:5.1f} ms "
                f"(x{median(seconds) / median(idle):.2f}), "
                f"p90 {quantiles(seconds, n=10)[-1] * 1000:5.1f} ms, n = {len(seconds)}"
            )


def latencies(
    profile: cloison.Profile, gap: float, count: int, until: Callable[[], bool] = lambda: False
) -> list[float]:
    seconds: list[float] = []
    while len(seconds) < count and not (until() and len(seconds) > 1):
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
