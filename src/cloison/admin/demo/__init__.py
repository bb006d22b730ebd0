"""An invented life: what it holds, a few of its conversations, and what comes back of them."""

import tomllib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Self

from cloison.clock import system_time
from cloison.context.items import Context
from cloison.episodes.episode import Episode, Record
from cloison.errors import CloisonError, collected_warnings
from cloison.home import Home
from cloison.home.lifecycle import STARTER_PROFILES
from cloison.language import frontmatter
from cloison.language.outline import Outline
from cloison.ops import memory as memory_ops
from cloison.profile import Profile
from cloison.review_policy import Actor
from cloison.search.embedder import Embedder
from cloison.starter import COMMON

_AUTHOR = "demo"


_EPISODES = 4
"""Their level."""


QUESTION = "Where do we stand on billing?"
ASKED_AT = "work"
ALL_SENT, SEARCHED = "flat pile, all sent", "flat pile, searched"
_FLAT = "flat"


@dataclass(frozen=True)
class Domain:
    name: str
    user: list[str]
    memory: list[str]
    journal: list[str]
    episodes: list[Episode]
    notes: dict[str, str]
    skills: dict[str, dict[str, str]]
    workspace: dict[str, str]

    @classmethod
    def load(cls, name: str, now: datetime) -> Self:
        data = tomllib.loads((Path(__file__).with_name("life") / f"{name}.toml").read_text("utf-8"))
        dated = [Episode(e["text"], now - timedelta(e["days_ago"])) for e in data.pop("episodes")]
        return cls(name, episodes=dated, **data)

    def facts(self) -> list[str]:
        """All that the domain knows, one line at a time, wherever it is kept."""
        steps = [skill["steps"] for skill in self.skills.values()]
        bodies = [frontmatter.parse(note).body for note in self.notes.values()]
        written = [fact.text for text in (*steps, *bodies) for fact in Outline(text).facts]
        return [*self.user, *self.memory, *self.journal, *written, *(e.text for e in self.episodes)]

    def fill(self, profile: Profile) -> None:
        handles, actor = profile.handles(), Actor(_AUTHOR, "owner")
        for fact in self.user:
            memory_ops.add(handles, actor, fact, user=True)
        for fact in self.memory:
            memory_ops.add(handles, actor, fact, "Signposts")
        for entry in self.journal:
            memory_ops.add(handles, actor, entry)
        for title, text in self.notes.items():
            profile.handles().wiki.create(title, text, by=_AUTHOR)
        files = {f"workspace/{name}": text for name, text in self.workspace.items()}
        files |= {f"skills/{name}/SKILL.md": _skill(name, s) for name, s in self.skills.items()}
        for file, text in files.items():
            profile.handles().changes.create(file, text.encode(), by=_AUTHOR, why="add sample data")
        for receipt in profile.retain(self.episodes) if self.episodes else ():
            if not receipt.stored:
                raise CloisonError(f"The sample data could not be stored. {receipt.reason}")


def _skill(name: str, skill: dict[str, str]) -> str:
    pointers = {"cloison-triggers": skill["triggers"], "cloison-wiki": skill["wiki"]}
    head = {"name": name, "description": skill["description"]}
    return f"{frontmatter.render({**head, 'metadata': pointers})}\n{skill['steps']}"


@dataclass(frozen=True)
class SampleTurn:
    message: str
    reply: str
    told: list[str]
    """What cloison said of it: its receipts and its warnings."""


@dataclass(frozen=True)
class SampleConversation:
    profile: str
    at: datetime
    turns: list[SampleTurn]


@dataclass(frozen=True)
class SampleRecall:
    question: str
    episodes: dict[str, list[Record]]
    """Those that entered the context, by profile. The right profile comes first."""


def live(folder: Path, embedder: Embedder | str) -> list[SampleConversation]:
    """Record each conversation in the home that is in this folder, on its own past day."""
    return [_live(folder, embedder, **scripted) for scripted in _script()["conversations"]]


def ask(home: Home) -> list[SampleRecall]:
    """Put each question to the profile that it is about, and to another."""
    return [
        SampleRecall(
            q["text"],
            {name: _entered(home.profile(name), q["text"]) for name in (q["profile"], q["other"])},
        )
        for q in _script()["questions"]
    ]


def _script() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("conversations.toml").read_text("utf-8"))


def _live(
    folder: Path,
    embedder: Embedder | str,
    profile: str,
    days_ago: int,
    turns: Sequence[tuple[str, str]],
) -> SampleConversation:
    at = system_time() - timedelta(days_ago)
    lived, conversation = list[SampleTurn](), None
    with Home.open(folder, embedder=embedder, clock=lambda: at, background=False) as home:
        opened = home.profile(profile)
        for message, reply in turns:
            with collected_warnings() as warnings:
                conversation = opened.record(message, reply, conversation=conversation)
            lived.append(SampleTurn(message, reply, [*conversation.receipts, *warnings]))
        return SampleConversation(profile, opened.handles().clock.local(at), lived)


def _entered(profile: Profile, question: str) -> list[Record]:
    items = profile.context(question).items
    ids = [item.source.rpartition("/")[2] for item in items if item.level == _EPISODES]
    found = profile.handles().banks.find(ids)
    return [found[episode] for episode in ids]


@dataclass(frozen=True)
class Comparison:
    asked: str
    context: Context
    facts: dict[str, list[str]]
    """The sample's facts that are in the context's text, by the domain that they come from."""
    foreign: list[str]
    """Those from a domain that the asker is not working in."""


def compare(home: Home) -> list[Comparison]:
    """Fill a new home with the sample, and ask."""
    life = [Domain.load(name, system_time()) for name in STARTER_PROFILES]
    for domain in life:
        domain.fill(home.profile(domain.name))
    domains = [domain for domain in life if domain.name != COMMON]
    sent, searched = _ask_flat_piles(home, life)
    return [
        _answer(ALL_SENT, sent, domains, [ASKED_AT]),
        _answer(SEARCHED, searched, domains, [ASKED_AT]),
        *(
            _answer(name, home.profile(name).context(QUESTION), domains, own)
            for name, own in (
                (ASKED_AT, [ASKED_AT]),
                ("homelab", ["homelab"]),
                (COMMON, [domain.name for domain in domains]),
            )
        ),
    ]


def _ask_flat_piles(home: Home, life: Sequence[Domain]) -> tuple[Context, Context]:
    """The two usual designs: one memory file that is always sent, and one store that is searched.

    The search is cloison's own, with the same floor and budget, so only the wall differs.
    """
    flat = home.create_profile(_FLAT)
    pile = "".join(f"- {fact}\n" for domain in life for fact in domain.facts())
    try:
        dated = {episode.text: episode for domain in life for episode in domain.episodes}
        flat.retain([dated.get(fact) or Episode(fact) for d in life for fact in d.facts()])
        flat.index()
        searched = flat.context(QUESTION)
        flat.handles().banks.writer().purge()
        home.configure(_FLAT, {"budgets.memory": len(pile)})
        memory = flat.handles().memory.file(user=False)
        memory.save(pile, memory.read().version)
        return flat.context(QUESTION), searched
    finally:
        home.remove_profile(_FLAT)


def _answer(
    asked: str, context: Context, domains: Sequence[Domain], own: Collection[str]
) -> Comparison:
    text = context.text
    facts = {d.name: [fact for fact in d.facts() if fact in text] for d in domains}
    foreign = [fact for name, found in facts.items() if name not in own for fact in found]
    return Comparison(asked, context, facts, foreign)
