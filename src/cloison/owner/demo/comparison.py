"""One question, put to a flat pile and to three profiles that hold the same invented life."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from cloison.clock import system_time
from cloison.context.items import Context
from cloison.home import Home
from cloison.home.lifecycle import COMMON, STARTER_PROFILES
from cloison.levels.banks.episode import Episode
from cloison.owner.demo.sample import Domain

QUESTION = "Where do we stand on billing?"
ASKED_AT = "work"
ALL_SENT, SEARCHED = "flat pile, all sent", "flat pile, searched"
_FLAT = "flat"


@dataclass(frozen=True)
class Answer:
    asked: str
    context: Context
    facts: dict[str, list[str]]
    """The sample's facts that are in the context's text, by the domain that they come from."""
    foreign: list[str]
    """Those from a domain that the asker is not working in."""


def compare(home: Home) -> list[Answer]:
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
        flat.banks.writer().purge()
        home.configure(_FLAT, {"budgets.memory": len(pile)})
        memory = flat.memory.file(user=False)
        memory.save(pile, memory.read().version)
        return flat.context(QUESTION), searched
    finally:
        home.remove_profile(_FLAT)


def _answer(
    asked: str, context: Context, domains: Sequence[Domain], own: Collection[str]
) -> Answer:
    text = context.text
    facts = {d.name: [fact for fact in d.facts() if fact in text] for d in domains}
    foreign = [fact for name, found in facts.items() if name not in own for fact in found]
    return Answer(asked, context, facts, foreign)
