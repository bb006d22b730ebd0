"""Invented conversations, lived through `Profile.record`, and the questions that follow them."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from cloison.clock import system_time
from cloison.errors import collected_warnings
from cloison.home import Home
from cloison.levels.banks.episode import Record
from cloison.profile import Profile
from cloison.search.embedder import Embedder

_EPISODES = 4
"""Their level."""


@dataclass(frozen=True)
class Turn:
    message: str
    reply: str
    told: list[str]
    """What cloison said of it: its receipts and its warnings."""


@dataclass(frozen=True)
class Conversation:
    profile: str
    at: datetime
    turns: list[Turn]


@dataclass(frozen=True)
class Recalled:
    question: str
    episodes: dict[str, list[Record]]
    """Those that entered the context, by profile. The right profile comes first."""


def live(folder: Path, embedder: Embedder | str) -> list[Conversation]:
    """Record each conversation in the home that is in this folder, on its own past day."""
    return [_live(folder, embedder, **scripted) for scripted in _script()["conversations"]]


def ask(home: Home) -> list[Recalled]:
    """Put each question to the profile that it is about, and to another."""
    return [
        Recalled(
            q["text"],
            {name: _entered(home.profile(name), q["text"]) for name in (q["profile"], q["other"])},
        )
        for q in _script()["questions"]
    ]


def _script() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def _live(
    folder: Path,
    embedder: Embedder | str,
    profile: str,
    days_ago: int,
    turns: Sequence[tuple[str, str]],
) -> Conversation:
    at = system_time() - timedelta(days_ago)
    lived, conversation = list[Turn](), None
    with Home.open(folder, embedder=embedder, clock=lambda: at, background=False) as home:
        opened = home.profile(profile)
        for message, reply in turns:
            with collected_warnings() as warnings:
                conversation = opened.record(message, reply, conversation=conversation)
            lived.append(Turn(message, reply, [*conversation.receipts, *warnings]))
        return Conversation(profile, opened.handles().clock.local(at), lived)


def _entered(profile: Profile, question: str) -> list[Record]:
    items = profile.context(question).items
    ids = [item.source.rpartition("/")[2] for item in items if item.level == _EPISODES]
    found = profile.banks.find(ids)
    return [found[episode] for episode in ids]
