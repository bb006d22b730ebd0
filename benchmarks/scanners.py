"""False alarms and cost of the model-free checks that run on every episode.

No text of the data sets has a secret in it. Times are CPU time.
"""

import argparse
import json
import time
from datetime import date
from itertools import combinations
from pathlib import Path

from benchmarks.data import conversations
from benchmarks.missions import BANKS, starter_mission
from cloison.episodes.duplicates import ComparableText
from cloison.language.dates import periods
from cloison.language.detectors import DETECTORS
from cloison.language.secrets import find_secrets

HITS_PER_RECALL = 30
ROUNDS = 5
TODAY = date(2026, 6, 10)


def squad_texts(path):
    for article in json.loads(path.read_text("utf-8"))["data"]:
        for paragraph in article["paragraphs"]:
            yield paragraph["context"]
            yield from (question["question"] for question in paragraph["qas"])


def microseconds_each(function, inputs):
    def one_round():
        start = time.process_time()
        for one in inputs:
            function(one)
        return time.process_time() - start

    return min(one_round() for _ in range(ROUNDS)) / len(inputs) * 1e6


def compare_all(texts):
    """The pairs of texts that repeat, and those that revise."""
    pairs = list(combinations(map(ComparableText.of, texts), 2))
    return sum(a.repeats(b) for a, b in pairs), sum(a.revises(b) for a, b in pairs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds locomo/, piaf/ and xquad/")
    data = parser.parse_args().data
    turns = [turn.text for one in conversations(data) for turn in one.episodes]
    files = [data / "piaf" / "piaf.json", *sorted((data / "xquad").glob("*.json"))]
    for name, texts in {"locomo": turns, **{f.stem: list(squad_texts(f)) for f in files}}.items():
        print(f"{name:10} secrets in {sum(map(bool, map(find_secrets, texts)))} of {len(texts)}")

    distinct = list(dict.fromkeys(turns))
    repeats, revisions = compare_all(distinct)
    print(f"All pairs of {len(distinct)} distinct turns: {repeats} repeats, {revisions} revisions")

    print(f"Per turn, of {sum(map(len, turns)) // len(turns)} characters on average:")
    checks = {
        "secrets": find_secrets,
        "dates": lambda text: periods(text, TODAY),
        "all detectors": lambda text: [detect(text) for detect in DETECTORS.values()],
        **{f"{bank} patterns": starter_mission(bank).refusal_by_pattern for bank in BANKS},
    }
    for name, check in checks.items():
        print(f"  {name:20} {microseconds_each(check, turns):6.1f} µs")
    recalls = [turns[at : at + HITS_PER_RECALL] for at in range(0, len(turns), HITS_PER_RECALL)]
    print(
        f"{HITS_PER_RECALL} turns and their pairs: {microseconds_each(compare_all, recalls):.0f} µs"
    )


if __name__ == "__main__":
    main()
