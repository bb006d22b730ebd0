"""How often the starter missions refuse an episode of their own, and catch a stray one.

python -m benchmarks.missions [--data FOLDER] [--embedder NAME] [--verbose]

The episodes in data/missions.tsv are invented and model-labelled, and the missions were tuned on
them. With --data, LoCoMo turns stand for plain chat and placement/flat-memory.tsv is held out.
"""

import argparse
import csv
import tomllib
from importlib.resources import files
from pathlib import Path

from benchmarks.data import conversations
from cloison.levels.banks.mission import Mission
from cloison.search.embedder import DEFAULT_EMBEDDER, unit_vectors
from cloison.search.local import LocalEmbedder

BANKS = ("homelab", "personal", "work", "education")
EPISODES = Path(__file__).parent / "data" / "missions.tsv"

# The domains that each starter mission has a topic against.
FORBIDDEN = {
    "homelab": ("personal", "work", "education"),
    "personal": ("homelab", "work"),
    "work": ("homelab", "personal"),
    "education": ("homelab", "personal", "work"),
}


class Trial:
    def __init__(self, embedder, verbose):
        self.embedder = embedder
        self.verbose = verbose
        self.missions = {bank: starter_mission(bank) for bank in BANKS}

    def report(self, title, texts_by_bank, should_refuse=False):
        distinct = list(dict.fromkeys(text for texts in texts_by_bank.values() for text in texts))
        vectors = unit_vectors(self.embedder, distinct)
        print(title)
        for bank, texts in texts_by_bank.items():
            mission = self.missions[bank]
            topical = mission.refusals_by_topic(distinct, vectors, self.embedder)
            by_topic = dict(zip(distinct, topical, strict=True))
            reasons = [mission.refusal_by_pattern(text) or by_topic[text] for text in texts]
            refused = sum(map(bool, reasons))
            print(f"  {bank:10} {refused:4} of {len(texts):4}  {refused / len(texts):6.1%}")
            for text, reason in zip(texts, reasons, strict=True):
                if self.verbose and bool(reason) != should_refuse:
                    print(f"      {text[:120]}  [{reason}]")


def starter_mission(bank):
    settings = tomllib.loads(
        (files("cloison") / f"home/starter/{bank}/bank.toml").read_text("utf-8")
    )
    return Mission(settings["mission"], tuple(settings["never"]))


def read_rows(path):
    lines = (line for line in path.read_text("utf-8").splitlines() if not line.startswith("#"))
    return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def own(rows):
    return {bank: [row["text"] for row in rows if row["domain"] in (bank, "any")] for bank in BANKS}


def foreign(rows):
    return {bank: [r["text"] for r in rows if r["domain"] in FORBIDDEN[bank]] for bank in BANKS}


def locomo_turns(data):
    return [turn.text for one in conversations(data) for turn in one.episodes]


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
    trial.report("Caught by a bank that forbids their domain", foreign(clear), should_refuse=True)
    if options.data:
        held_out = read_rows(options.data / "placement" / "flat-memory.tsv")
        trial.report("Held out: wrongly refused by their own bank", own(held_out))
        trial.report("Held out: caught, clear or not", foreign(held_out), should_refuse=True)
        trial.report("Plain chat refused", dict.fromkeys(BANKS, locomo_turns(options.data)))


if __name__ == "__main__":
    main()
