"""How often the starter missions refuse an episode of their own, and catch a stray one.

python -m benchmarks.missions [--data FOLDER] [--embedder NAME] [--verbose]

The episodes in data/missions.tsv are invented and model-labelled. With --data, so is
placement/flat-memory.tsv. Neither was trained on.
"""

import argparse
import csv
import tomllib
from importlib.resources import files
from pathlib import Path

from cloison.episodes.mission import Mission
from cloison.search.embedder import DEFAULT_EMBEDDER, unit_vectors
from cloison.search.local import LocalEmbedder

BANKS = ("homelab", "personal", "work", "education")
EPISODES = Path(__file__).parent / "data" / "missions.tsv"


class Trial:
    def __init__(self, embedder, verbose):
        self.embedder = embedder
        self.verbose = verbose
        self.missions = {bank: starter_mission(bank) for bank in BANKS}

    def report(self, title, texts_by_bank, should_refuse=False):
        distinct = list(dict.fromkeys(text for texts in texts_by_bank.values() for text in texts))
        vectors = unit_vectors(self.embedder, distinct)
        print(title)
        caught = 0
        for bank, texts in texts_by_bank.items():
            mission = self.missions[bank]
            by_topic = {
                text: mission.refusal_by_topic(text, vector, self.embedder)
                for text, vector in zip(distinct, vectors, strict=True)
            }
            reasons = [mission.refusal_by_pattern(text) or by_topic[text] for text in texts]
            refused = sum(map(bool, reasons))
            print(f"  {bank:10} {refused:4} of {len(texts):4}  {refused / len(texts):6.1%}")
            caught += refused
            for text, reason in zip(texts, reasons, strict=True):
                if self.verbose and bool(reason) != should_refuse:
                    print(f"      {text[:120]}  [{reason}]")
        total = sum(map(len, texts_by_bank.values()))
        print(f"  {'all':10} {caught:4} of {total:4}  {caught / total:6.1%}")


def starter_mission(bank):
    settings = tomllib.loads((files("cloison") / f"starter/{bank}/bank.toml").read_text("utf-8"))
    return Mission(settings["mission"], tuple(settings["never"]))


def read_rows(path):
    lines = (line for line in path.read_text("utf-8").splitlines() if not line.startswith("#"))
    return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def own(rows):
    anywhere = ("any", "common")
    return {bank: [r["text"] for r in rows if r["domain"] in (bank, *anywhere)] for bank in BANKS}


def foreign(rows):
    placed = [row for row in rows if row["domain"] in BANKS]
    return {bank: [row["text"] for row in placed if row["domain"] != bank] for bank in BANKS}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds locomo/ and placement/")
    parser.add_argument("--embedder", default=DEFAULT_EMBEDDER)
    parser.add_argument("--verbose", action="store_true", help="list each mistake")
    options = parser.parse_args()

    trial = Trial(LocalEmbedder(options.embedder), options.verbose)
    rows = read_rows(EPISODES)
    clear = [row for row in rows if row["kind"] == "clear"]
    trial.report("Wrongly refused by their own bank", own(rows))
    trial.report("Caught by the other banks", foreign(clear), should_refuse=True)
    if options.data:
        held_out = read_rows(options.data / "placement" / "flat-memory.tsv")
        trial.report("Held out: wrongly refused by their own bank", own(held_out))
        trial.report("Held out: caught, clear or not", foreign(held_out), should_refuse=True)


if __name__ == "__main__":
    main()
