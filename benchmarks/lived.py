"""What reaches a context after conversations went through `record`, beside plain BM25.

BEAM: Tavakoli et al., arXiv 2510.27246. PrefEval: arXiv 2502.09597, CC BY-NC 4.0. The errands are
chats from LMSYS-Chat-1M, as PrefEval carries them. The lives in data/lives are invented.
"""

import argparse
import asyncio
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
from cloison.learn.catch_up import distill
from cloison.learn.chat_model import MOST_UNREADABLE
from cloison.learn.exchange import LearningReport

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

    def live(
        self, profile: cloison.Profile, time: Time, by_model: bool = False
    ) -> list[LearningReport]:
        """A chat model reads each conversation once it is over, as under `serve`."""
        readings = []
        for chat in self.person["conversations"]:
            time.now, conversation = datetime.fromisoformat(chat["at"]).replace(tzinfo=UTC), None
            for turn in chat["turns"]:
                conversation = profile.record(
                    turn["user"], turn["assistant"], conversation=conversation
                )
            if by_model:  # A run with nothing left to read makes no request.
                handles = profile.handles()
                readings += (asyncio.run(distill(handles)) for _ in range(MOST_UNREADABLE))
        time.now += timedelta(days=2)
        profile.record("Hello")
        profile.index()
        return readings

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


def first_turns(person: dict, count: int | None) -> dict:
    """A life cut short, with only the questions that its first turns answer."""
    if count is None:
        return person
    chats = []
    for chat in person["conversations"]:
        if turns := chat["turns"][:count]:
            chats.append(chat | {"turns": turns})
            count -= len(turns)
    said = "\n".join(t[role] for c in chats for t in c["turns"] for role in ("user", "assistant"))
    questions = [q for q in person["questions"] if all(piece in said for piece in q["evidence"])]
    resident = [sentence for sentence in person.get("resident", ()) if sentence in said]
    return person | {"conversations": chats, "questions": questions, "resident": resident}


def resident_lines(folder: Path) -> list[str]:
    files = [file for name in ("USER.md", "MEMORY.md") if (file := folder / name).exists()]
    return [
        line[2:] for f in files for line in f.read_text("utf-8").split("\n") if line[:2] == "- "
    ]


def measure(
    home: cloison.Home, time: Time, name: str, options: argparse.Namespace
) -> dict[str, list[float]]:
    figures, folder = defaultdict(list), options.data
    for number, person in enumerate(people(name, folder)[: options.people]):
        life = Life(first_turns(person, options.turns))
        print(f"{name} {number}: {len(life.turns)} turns", file=sys.stderr)
        profile = home.create_profile(f"{name}-{number}")
        files = home.path / "profiles" / profile.name
        starter = resident_lines(files)
        if options.model:
            model = {"name": options.model, "base_url": options.base_url, "timeout": 600}
            home.configure(profile.name, {"model": model, "distill": {"automatic": False}})
        if readings := life.live(profile, time, by_model=bool(options.model)):
            notices = [notice for done in readings for notice in (*done.warnings, *done.errors)]
            print(*notices, sep="\n", file=sys.stderr)
            figures["model: warnings and errors a person"].append(len(notices))
            figures["model: requests a person"].append(sum(r.usage.requests for r in readings))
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
    parser.add_argument("--model", metavar="NAME", help="a chat model that reads the turns too")
    parser.add_argument("--base-url", metavar="URL", help="its OpenAI-compatible server")
    parser.add_argument("--turns", metavar="N", type=int, help="only the first N of each life")
    parser.add_argument("--people", metavar="N", type=int, help="only the first N lives of a set")
    options = parser.parse_args()
    if bool(options.model) != bool(options.base_url):
        parser.error("give --model and --base-url together")
    os.environ["TZ"] = "UTC"

    time = Time()
    with (
        tempfile.TemporaryDirectory() as folder,
        cloison.Home.create(
            Path(folder, "home"), profiles=[], clock=time, embedder=options.embedder
        ) as home,
    ):
        for name in options.only or (*PUBLIC, *INVENTED):
            for figure, values in sorted(measure(home, time, name, options).items()):
                total = f"{sum(values):.0f} of {len(values)}"
                print(f"{name:9}{figure:<44}{fmean(values):9.3f}  ({total})", flush=True)


if __name__ == "__main__":
    main()
