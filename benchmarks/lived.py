"""What reaches a context after conversations went through `record`, beside plain BM25.

BEAM: Tavakoli et al., arXiv 2510.27246. PrefEval: arXiv 2502.09597, CC BY-NC 4.0. The errands are
chats from LMSYS-Chat-1M, as PrefEval carries them. The lives in data/lives are invented.
"""

import argparse
import json
import os
import re
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import fmean

import cloison
from benchmarks import data
from benchmarks.passages import plain_bm25

PUBLIC = ("beam", "prefeval", "errands")
INVENTED = ("tuning", "held-out")
RUN = 8
CHARACTERS_A_TOKEN = 4
BASELINE_TOKENS = 600


@dataclass
class Time:
    now: datetime = datetime(2024, 1, 1, tzinfo=UTC)

    def __call__(self) -> datetime:
        return self.now


class Life:
    def __init__(self, person: dict) -> None:
        self.person = person
        self.turns = [turn for chat in person["conversations"] for turn in chat["turns"]]
        self._holders = {
            role: Counter(run for turn in self.turns for run in runs(turn[role]))
            for role in ("user", "assistant")
        }

    def live(self, profile: cloison.Profile, time: Time) -> None:
        for chat in self.person["conversations"]:
            time.now, conversation = datetime.fromisoformat(chat["at"]).replace(tzinfo=UTC), None
            for turn in chat["turns"]:
                conversation = profile.record(
                    turn["user"], turn["assistant"], conversation=conversation
                )
        time.now += timedelta(days=2)
        profile.record("Hello")
        profile.index()

    def reaches(self, evidence: str, context: str) -> bool:
        """By a run of its words that no other message of its role has, or else by all of them."""
        role = "user" if any(evidence in turn["user"] for turn in self.turns) else "assistant"
        if len(words(evidence)) < RUN:
            return f" {' '.join(words(evidence))} " in f" {' '.join(words(context))} "
        return any(self._holders[role][run] <= 1 for run in runs(evidence) & runs(context))

    def baseline(self):
        """The user's whole messages, best first by BM25, while they fit."""
        messages = [turn["user"] for turn in self.turns]
        search = plain_bm25(messages)

        def context(question: str) -> str:
            room, taken = BASELINE_TOKENS * CHARACTERS_A_TOKEN, []
            for message in (messages[number] for number in search(question)[:20]):
                if len(message) <= room:
                    taken.append(message)
                    room -= len(message)
            return "\n".join(taken)

        return context

    def scores(self, context_for) -> Iterator[tuple[str, float]]:
        for question in self.person["questions"]:
            context = context_for(question["text"])
            found = fmean(self.reaches(piece, context) for piece in question["evidence"])
            yield "evidence", found
            yield f"evidence, {question['kind']}", found
            yield "tokens", len(context) / CHARACTERS_A_TOKEN
            if stale := question.get("stale"):
                yield (
                    "only the old value",
                    not found and any(self.reaches(s, context) for s in stale),
                )

    def beliefs(self, lines: list[str]) -> Iterator[tuple[str, float]]:
        """Only the invented lives say which sentences deserve to be resident."""
        if deserving := self.person.get("resident"):
            for sentence in deserving:
                yield "deserving sentences resident", any(same(sentence, line) for line in lines)
            for line in lines:
                good = (*deserving, *self.person["acceptable"])
                yield "good resident lines", any(same(sentence, line) for sentence in good)


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def runs(text: str) -> set[tuple[str, ...]]:
    said = words(text)
    return {tuple(said[at : at + RUN]) for at in range(len(said) - RUN + 1)}


def same(sentence: str, line: str) -> bool:
    """Most of the shorter one's words are in the other, and it is no mere scrap of it."""
    short, long = sorted((set(words(sentence)), set(words(line))), key=len)
    return len(short & long) >= max(0.8 * len(short), 0.3 * len(long))


def people(name: str, folder: Path) -> list[dict]:
    if name in PUBLIC:
        return json.loads((folder / f"lives/{name}.json").read_bytes())
    files = sorted((Path(__file__).parent / "data/lives").glob(f"{name}-*.json"))
    return [json.loads(file.read_bytes()) for file in files]


def resident_lines(folder: Path) -> list[str]:
    files = [file for name in ("USER.md", "MEMORY.md") if (file := folder / name).exists()]
    return [
        line[2:] for f in files for line in f.read_text("utf-8").split("\n") if line[:2] == "- "
    ]


def measure(home: cloison.Home, time: Time, name: str, folder: Path) -> dict[str, list[float]]:
    figures = defaultdict(list)
    for number, life in enumerate(map(Life, people(name, folder))):
        print(f"{name} {number}: {len(life.turns)} turns", file=sys.stderr)
        profile = home.create_profile(f"{name}-{number}")
        files = home.path / "profiles" / profile.name
        starter = resident_lines(files)
        life.live(profile, time)
        lines = [line for line in resident_lines(files) if line not in starter]
        figures["resident lines a person"].append(len(lines))
        figures["wiki notes a person"].append(len(list(files.glob("wiki/**/*.md"))))
        ours = life.scores(lambda question, profile=profile: profile.context(question).text)
        for figure, value in (*ours, *life.beliefs(lines)):
            figures[figure].append(value)
        for figure, value in life.scores(life.baseline()):
            figures[f"BM25: {figure}"].append(value)
        for message in data.off_topic(folder) if name == "beam" else ():
            silent = all(item.level < 4 for item in profile.context(message).items)
            figures["off-topic messages that recall nothing"].append(silent)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds lives/ and xquad/")
    parser.add_argument("--only", choices=(*PUBLIC, *INVENTED), action="append")
    parser.add_argument("--embedder", help='another model, or "none"')
    options = parser.parse_args()
    os.environ["TZ"] = "UTC"

    time = Time()
    with (
        tempfile.TemporaryDirectory() as folder,
        cloison.Home.create(
            Path(folder, "home"), profiles=[], clock=time, embedder=options.embedder
        ) as home,
    ):
        for name in options.only or (*PUBLIC, *INVENTED):
            for figure, values in sorted(measure(home, time, name, options.data).items()):
                total = f"{sum(values):.0f} of {len(values)}"
                print(f"{name:9}{figure:<44}{fmean(values):9.3f}  ({total})", flush=True)


if __name__ == "__main__":
    main()
