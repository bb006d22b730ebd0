"""Recall's latency as a bank grows, in SQLite and in PostgreSQL.

Each bank is built in SQLite from LoCoMo's turns, as in `scale`, and then goes to PostgreSQL by
export and import. A repeated text reuses its vector with noise added, since an index of equal
vectors would be too easy to build and to search.
"""

import argparse
import tempfile
from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import fmean, median, quantiles
from typing import Any

import numpy as np

import cloison
from benchmarks.scale import Reusing, Workload, apart, footprint, seconds
from cloison.admin import archive
from cloison.search.local import LocalEmbedder
from tests.support.postgres import Postgres

SERVER = {"shared_buffers": "2GB", "maintenance_work_mem": "1GB", "max_wal_size": "8GB"}
SIZES = (10_000, 100_000, 1_000_000)
RETAINED_AT_ONCE = 20_000
NOISE = 0.5
"""Its length, beside a vector's 1. The cosine of two copies of a text is then 0.8."""


class Noisy(Reusing):
    def __init__(self) -> None:
        super().__init__()
        self._random = np.random.default_rng(0)

    def embed(self, texts: Sequence[str]) -> list[Any]:
        vectors = np.array(super().embed(texts))
        return list(
            vectors + self._random.normal(0, NOISE / vectors.shape[1] ** 0.5, vectors.shape)
        )


def build(workload: Workload, path: Path, size: int) -> None:
    episodes = islice(workload.episodes(), size)
    with cloison.Home.create(path, profiles=[], embedder=Noisy(), background=False) as home:
        profile = home.create_profile("p0")
        while batch := list(islice(episodes, RETAINED_AT_ONCE)):
            profile.retain(batch)
        profile.index()


def timed(path: Path, questions: list[str]) -> tuple[str, list[set[str]]]:
    """The figures, and the texts that each question recalls."""
    embedder = LocalEmbedder()
    with cloison.Home.open(path, embedder=embedder, background=False) as home:
        profile, found, times, embeddings = home.profile("p0"), [], [], []
        first = seconds(profile.recall, "What happened on the trip?")
        for question in questions:
            times.append(seconds(lambda q: found.append(profile.recall(q)), question))
            embeddings.append(seconds(embedder.embed, [question]))
        middle, tail, e = median(times), quantiles(times, n=20)[-1], median(embeddings)
        figures = (
            f"median {middle * 1e3:.0f} ms = {middle / e:.1f} E, p95 {tail / e:.1f} E "
            f"(E = {e * 1e3:.1f} ms); first call {first:.1f} s; {footprint()}"
        )
    return figures, [{hit.text for hit in hits} for hits in found]


def compare(embedded: Path, questions: list[str]) -> None:
    figures, exact = apart(timed, embedded, questions)
    print(f"  SQLite: {figures}", flush=True)
    with tempfile.TemporaryDirectory() as scratch, Postgres(SERVER) as server:
        file, shared = Path(scratch, "home.zip"), Path(scratch, "home")
        with cloison.Home.open(embedded, background=False) as home:
            out = seconds(archive.export, home, file)
        back = seconds(partial(archive.import_file, storage=server.url), shared, file)
        print(f"  export {out:.0f} s, {file.stat().st_size / 1e6:.0f} MB; import {back:.0f} s")
        server.as_superuser("VACUUM")
        server.as_superuser("CHECKPOINT")
        figures, found = apart(timed, shared, questions)
    alike = fmean(len(a & b) / len(a) for a, b in zip(exact, found, strict=True))
    print(f"  PostgreSQL: {figures}; {alike:.1%} of SQLite's hits", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds locomo/")
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    parser.add_argument("--keep", type=Path, help="a folder in which to build, or find, the banks")
    options = parser.parse_args()
    workload = Workload(options.data)
    with tempfile.TemporaryDirectory() as scratch:
        for size in options.sizes:
            if not (path := Path(options.keep or scratch, f"sqlite-{size}")).exists():
                build(workload, path, size)
            print(f"recall(), {size:,} episodes", flush=True)
            compare(path, workload.questions)


if __name__ == "__main__":
    main()
