"""How well a flat memory is sorted into the starter profiles and their levels, with no model.

python -m benchmarks.placement [DATA] [--set NAME] [--embedder NAME] [--verbose]

The entries of a set are shuffled into one MEMORY.md with no headings, which is then planned as
`migrate` plans it. DATA is the folder that holds placement/flat-memory.tsv. The sets in data/
are invented and model-labelled, and the rules were tuned on the first.
"""

import argparse
import random
import tempfile
from pathlib import Path

import cloison
from benchmarks.missions import read_rows
from cloison.admin.migration import plan
from cloison.search.embedder import DEFAULT_EMBEDDER

OWN = Path(__file__).parent / "data"
SETS = ("tuning", "held-out", "blind", "borrowed")
LEVELS = {"resident": 1, "procedure": 2, "reference": 3, "episode": 4}


def planned(home, rows, folder):
    texts = [row["text"] for row in rows]
    random.Random(0).shuffle(texts)
    source = folder / "MEMORY.md"
    source.write_text("".join(f"- {text}\n" for text in texts), "utf-8")
    return {entry.text: entry for entry in plan(home, source).entries}


def shares(rows, entries):
    pairs = [(row, entries[row["text"]]) for row in rows]
    counts = {
        "right profile": sum(e.profile == row["domain"] for row, e in pairs),
        "right level": sum(e.level == LEVELS[row["level"]] for row, e in pairs),
        "sure": sum(e.sure for _, e in pairs),
        "wrong profile while sure": sum(e.sure and e.profile != row["domain"] for row, e in pairs),
    }
    return {name: count / len(rows) for name, count in counts.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="the folder that holds placement/")
    parser.add_argument("--set", choices=SETS, default="held-out")
    parser.add_argument("--embedder", default=DEFAULT_EMBEDDER, help='a model, or "none"')
    parser.add_argument("--verbose", action="store_true", help="list each mistake and doubt")
    options = parser.parse_args()

    own = OWN / f"placement-{options.set}.tsv"
    path = options.data / "placement" / "flat-memory.tsv" if options.data else own
    rows = read_rows(path)
    with (
        tempfile.TemporaryDirectory() as folder,
        cloison.Home.create(Path(folder) / "home", embedder=options.embedder) as home,
    ):
        entries = planned(home, rows, Path(folder))
    print(f"{path.name}: {len(rows)} entries")
    for name, share in shares(rows, entries).items():
        print(f"  {name:26}{share:6.1%}")
    for row in rows if options.verbose else ():
        entry, label = entries[row["text"]], (row["domain"], LEVELS[row["level"]])
        if (entry.profile, entry.level) != label or not entry.sure:
            doubt = "" if entry.sure else "?"
            print(f"{label} as {entry.profile} {entry.level}{doubt}: {entry.text} [{entry.reason}]")


if __name__ == "__main__":
    main()
