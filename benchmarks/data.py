"""The public data sets, read in place from a folder that holds `locomo/`, `lives/` and `xquad/`.

LoCoMo: Maharana et al. 2024, CC BY-NC 4.0. REALTALK: arXiv 2502.13270, with its annotators'
questions. XQuAD: Artetxe, Ruder and Yogatama 2020, CC BY-SA 4.0.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cloison import Episode

CHATS = {"locomo": "locomo/locomo.json", "realtalk": "lives/realtalk.json"}
CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}


@dataclass(frozen=True)
class Question:
    text: str
    category: str
    evidence: frozenset[str]


@dataclass(frozen=True)
class Conversation:
    name: str
    episodes: list[Episode]
    questions: list[Question]


def conversations(folder: Path, name: str = "locomo") -> list[Conversation]:
    """One episode for each turn, and the questions whose evidence names an existing turn."""
    loaded = []
    for sample in json.loads((folder / CHATS[name]).read_bytes()):
        episodes = list(_episodes(sample["conversation"]))
        questions = list(_questions(sample["qa"], {episode.ref for episode in episodes}))
        loaded.append(Conversation(sample["sample_id"], episodes, questions))
    return loaded


def off_topic(folder: Path) -> list[str]:
    articles = json.loads((folder / "xquad/xquad.en.json").read_bytes())["data"]
    paragraphs = [paragraph for article in articles for paragraph in article["paragraphs"]]
    return [qa["question"] for paragraph in paragraphs for qa in paragraph["qas"]]


def _episodes(conversation: dict[str, Any]) -> Iterator[Episode]:
    for thread in filter(re.compile(r"session_\d+").fullmatch, conversation):
        written = conversation[f"{thread}_date_time"]
        at = datetime.strptime(written, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        for turn in conversation[thread]:
            photo = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
            yield Episode(turn["text"] + photo, at, turn["speaker"], thread, turn["dia_id"])


def _questions(qas: list[dict[str, Any]], turns: set[str | None]) -> Iterator[Question]:
    for qa in qas:
        evidence = frozenset(re.findall(r"D\d+:\d+", " ".join(qa["evidence"]))) & turns
        if qa["category"] in CATEGORIES and evidence:
            yield Question(qa["question"], CATEGORIES[qa["category"]], evidence)
