"""Makes recallable the turns that were stored before every exchange was recorded."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import permutations

from cloison.errors import InputError
from cloison.handles import Handles
from cloison.learn import privacy, split
from cloison.learn.exchange import Exchange, Learned
from cloison.learn.judge import Judge
from cloison.learn.pipeline import learn
from cloison.learn.turns import exchange_of, one_at_a_time
from cloison.levels.banks import wordings
from cloison.profile import Progress
from cloison.records.conversations.reading import Reading, Turn
from cloison.text.wrapping import unwrapped
from cloison.upkeep.subjects import names_in, subject_of
from cloison.upkeep.upgrading import offer
from cloison.upkeep.upgrading.judging import strict_judge

TURNS_A_JUDGE = 50
"""A judge keeps the vectors that it makes, and each message is read twice."""
_MOST_WORDS_OF_A_SUBJECT = 6
_MOST_LABELS = 40


@dataclass
class Recalled:
    recorded: int = 0
    """Exchanges, as is `skipped`."""
    skipped: int = 0
    """They were forgotten, off the record or taken back."""
    passages: int = 0
    held: int = 0
    """Exchanges of which the bank's mission, or a secret, kept a part out of recall."""

    def summary(self) -> str:
        told = (
            f"Recorded {self.recorded:,} exchange(s), as {self.passages:,} passage(s). "
            f"Skipped {self.skipped:,} that were forgotten or off the record."
        )
        held = (
            f" Part of {self.held:,} exchange(s) stays out of recall, for a secret or by the "
            "bank's mission: see `bank list --withheld`."
        )
        return told + held if self.held else told


def make_recallable(handles: Handles, progress: Progress) -> Recalled:
    """Each turn is marked as it is done, so a run that stops goes on from there the next time."""
    if refusal := offer.refusal(handles):
        raise InputError(refusal)
    done, reading = Recalled(), handles.conversations.reading()
    if not reading or not (turns := reading.never_judged()):
        return done
    indexer = handles.levels.banks.writer().indexer
    if indexer:  # An old turn is compared with the episodes by their vectors.
        indexer.finish_changeover(lambda *counts: progress("episodes", *counts))
    for place, (conversation, seq) in enumerate(turns):
        if place % TURNS_A_JUDGE == 0:
            judge = strict_judge(handles)
        with one_at_a_time(handles), handles.background.held():
            turn = reading.turn(conversation, seq)
            # It may have been deleted meanwhile, or done by another process.
            if turn and turn.entries[0].seq == seq and turn.entries[0].judged is None:
                _record(handles, reading, conversation, turn, judge, done)
        progress("exchanges", place + 1, len(turns))
    if indexer:
        indexer.finish(lambda *counts: progress("passages", *counts))
    return done


def _record(
    handles: Handles, reading: Reading, conversation: str, turn: Turn, judge: Judge, done: Recalled
) -> None:
    said, learned = turn.entries[0], Learned()
    exchange = replace(
        exchange_of(handles, handles.conversations.get(conversation), turn), old=True
    )
    following = reading.message_after(conversation, said.seq)
    is_taken_back = following is not None and privacy.takes_back(
        judge.sentences(unwrapped(following.message.text), [*turn.earlier, said])
    )
    if is_taken_back or _holds_forgotten_words(handles, turn, exchange):
        # It is still judged, since it may put the turns after it off the record.
        exchange = replace(exchange, hidden="this turn")
    elif _was_shown_a_lost_episode(handles, turn):
        exchange = replace(exchange, reply="")
    finding = learn(handles, exchange, learned, judge)
    reading.mark_recorded(turn, finding.judged, finding.hidden, for_model=False)
    is_skipped = finding.hidden not in ("", "in part")
    done.skipped += is_skipped
    done.recorded += not is_skipped
    passages = handles.levels.banks.writer().recorded_from(exchange.ref)
    done.held += bool(learned.rejected) or any(passage.withheld for passage in passages)
    done.passages += len(passages)


def _holds_forgotten_words(handles: Handles, turn: Turn, exchange: Exchange) -> bool:
    bank, message = handles.levels.banks.writer(), exchange.message
    texts = [*(e.message.text for e in turn.entries if e.message.role != "tool"), *_retained(turn)]
    # A wording of a few words is recognised only as a whole text.
    parts = {part for text in texts for part in (text, *wordings.sentences(text))}
    sentences = {message[span.start : span.end] for span in split.sentences(message)}
    if any(map(bank.has_forgotten, parts | sentences)):
        return True
    before = turn.earlier[-1].message.text if turn.earlier else ""
    return bank.has_forgotten_under(sentences, _subjects(f"{before}\n{message}"))


def _retained(turn: Turn) -> Iterator[str]:
    """What the agent stored in reply, in words of its own."""
    for call in (call for entry in turn.entries for call in entry.message.calls):
        if call.name == "retain":
            with suppress(ValueError, LookupError, TypeError):  # A model wrote that JSON.
                yield str(json.loads(call.arguments)["text"])


def _subjects(text: str) -> Iterator[str]:
    """The first release put a heading, or a name or two, before a sentence that leant on them."""
    said = text.split()
    for size in range(1, _MOST_WORDS_OF_A_SUBJECT + 1):
        yield from (" ".join(said[at : at + size]) for at in range(len(said) - size + 1))
    sentences = [text[span.start : span.end] for span in split.sentences(text)]
    short = (s for s in sentences if len(s.split()) <= _MOST_WORDS_OF_A_SUBJECT + 1)
    labels = [*dict.fromkeys(filter(None, (*names_in(text), *map(subject_of, sentences), *short)))]
    yield from labels
    yield from map(" ".join, permutations(labels[:_MOST_LABELS], 2))


def _was_shown_a_lost_episode(handles: Handles, turn: Turn) -> bool:
    """A reply may put in other words what has been forgotten since, or is now behind the wall."""
    origins = (piece.origin for entry in (*turn.earlier, *turn.entries) for piece in entry.pieces)
    ids = {origin.removeprefix("episode:") for origin in origins if origin.startswith("episode:")}
    return bool(ids) and len(handles.levels.banks.find(ids)) < len(ids)
