"""The relevance floor on small banks of standalone facts, in French and English.

The messages of data/everyday.toml are invented and model-labelled, and the floor was set with them.
"""

import argparse
import tempfile
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import cloison
from benchmarks.locomo import injected

SAMPLE = tomllib.loads((Path(__file__).parent / "data" / "everyday.toml").read_text("utf-8"))
BANK_SIZES = (5, 15)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    outcomes = defaultdict(list)
    with (
        tempfile.TemporaryDirectory() as folder,
        cloison.Home.create(Path(folder, "home"), profiles=[]) as home,
    ):
        for size, domain, start in banks():
            profile = home.create_profile(f"{domain}-{size}-{start}")
            for figure, value in measure(profile, domain, SAMPLE["banks"][domain][start:][:size]):
                outcomes[size, figure].append(value)
    for (size, figure), values in outcomes.items():
        print(f"bank of {size:>2}: {figure:<42} {fmean(values):.3f}  (n = {len(values)})")


def banks() -> Iterator[tuple[int, str, int]]:
    for size in BANK_SIZES:
        for domain, rows in SAMPLE["banks"].items():
            yield from ((size, domain, start) for start in range(0, len(rows), size))


def measure(
    profile: cloison.Profile, domain: str, rows: list[list[str]]
) -> Iterator[tuple[str, float]]:
    profile.retain([cloison.Episode(text, ref=text) for text, *_ in rows])
    for text, *messages in rows:
        for message in messages:
            found = injected(profile, message)
            yield "messages that get their episode", text in found
            yield "other episodes that come with it", len(found - {text})
    foreign = [row for name, bank in SAMPLE["banks"].items() if name != domain for row in bank]
    silent_on = {
        "small talk": SAMPLE["small_talk"],
        "unrelated messages": SAMPLE["unrelated"],
        "another domain's messages": [message for _, *asked in foreign for message in asked],
    }
    for kind, messages in silent_on.items():
        for message in messages:
            yield f"silent on {kind}", not injected(profile, message)


if __name__ == "__main__":
    main()
