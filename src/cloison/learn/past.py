"""An old exchange joins a bank that holds some of it already, and what was said after it."""

from dataclasses import replace

from cloison.handles import Handles
from cloison.learn import evidence, links
from cloison.learn.exchange import Exchange, Learned
from cloison.learn.judge import Judge, Sentence
from cloison.levels.banks.episode import Record
from cloison.levels.banks.nearest import nearest


def record(
    handles: Handles, exchange: Exchange, kept: evidence.Evidence, judge: Judge, learned: Learned
) -> None:
    """A second copy of a sentence would be current again, though the first was corrected."""
    bank = handles.levels.banks.writer()

    def is_new(sentence: Sentence) -> bool:
        return not (sentence.reading and bank.kept_before(sentence.text, exchange.ref, exchange.at))

    evidence.record(
        handles, exchange, replace(kept, said=[*filter(is_new, kept.said)]), judge, learned
    )
    for passage in bank.recorded_from(exchange.ref):
        if passage.voice == "user" and not passage.withheld:
            _link_later_episodes(handles, passage, judge)


def _link_later_episodes(handles: Handles, passage: Record, judge: Judge) -> None:
    """So that an old value never comes alone. They were stored when it was not there to revise."""
    banks, text = handles.levels.banks, passage.text
    if banks.own is None:
        return
    vector = judge.vector(text)
    near = nearest(
        banks.own, judge.embedder, text, vector, links.EPISODES_COMPARED, users_only=True
    )
    old = judge.read_alone(text, vector)
    for later in (each for each in near if each.record.at > passage.at):
        chances = judge.relation(old, judge.read_alone(later.record.text, later.vector))
        if chances["replaces"] >= links.REVISES:
            banks.writer().relate(later.record.id, {passage.id: "revises"})
