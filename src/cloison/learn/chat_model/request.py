"""What the chat model is shown of a conversation: a few of the user's sentences, in context."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random
from string import ascii_uppercase

from cloison.conversations.progress import StoredTurn
from cloison.conversations.transcript import ref_of
from cloison.episodes.episode import Record
from cloison.episodes.nearest import nearest
from cloison.handles import Handles
from cloison.language.tokens import count_tokens, head_within, shorten
from cloison.language.verdict import STATED, Judged, Verdict
from cloison.learn.chat_model import replies
from cloison.learn.chat_model.replies import Control, SentenceAnswer
from cloison.learn.judge import Judge
from cloison.learn.links import EPISODES_COMPARED, LONGEST_TERSE
from cloison.search.terms import content_terms

# In tokens. With the prompt, the controls and the reply, they fit a window of 4,096.
MISSION = 150
SENTENCES = 900
LEANED_ON = 400
EPISODES = 400

MOST_SENTENCES = 12
EPISODES_A_SENTENCE = 3
_PASSAGES_BEFORE = 2
_LONGEST_EPISODE = 240
_CHARACTERS_A_TOKEN = 4


@dataclass(frozen=True)
class Statement:
    """A sentence in the user's own voice that is worth the model's reading."""

    seq: int
    judged: Judged
    text: str
    passage: Record | None
    """The one that holds it. None in a profile with no bank."""
    leans_on: Sequence[Record] = ()

    @property
    def place(self) -> tuple[int, int]:
        return self.seq, self.judged.start


@dataclass(frozen=True)
class ReadingRequest:
    mission: str
    episodes: dict[str, Record]
    """By letter."""
    numbered: dict[int, Statement | Control]

    @property
    def statements(self) -> dict[int, Statement]:
        return {n: item for n, item in self.numbered.items() if isinstance(item, Statement)}

    def text(self) -> str:
        before = (
            f"Before {n}, the {passage.voice} wrote: {_flat(passage.text)}"
            for n, statement in self.statements.items()
            for passage in statement.leans_on
        )
        parts = {
            "This memory is for": [self.mission] if self.mission else [],
            "Earlier episodes": [f"{key}. {_dated(old)}" for key, old in self.episodes.items()],
            "Context, not to be sorted": list(before),
            "Sentences": [f"{n}. {_flat(item.text)}" for n, item in self.numbered.items()],
        }
        return "\n\n".join("\n".join([f"{k}:", *lines]) for k, lines in parts.items() if lines)

    def bears_out(self, answers: dict[int, SentenceAnswer]) -> bool:
        """Whether every control is answered rightly. Only a standing one could outdate anything."""
        return all(
            (answer := answers.get(n)) is not None
            and answer.verdict in item.right
            and (answer.verdict == "standing" or answer.replaces not in self.episodes)
            for n, item in self.numbered.items()
            if isinstance(item, Control)
        )


@cache
def prompt() -> str:
    return Path(__file__).with_name("model.md").read_text("utf-8").strip()


def size(text: str) -> int:
    return max(count_tokens(text), len(text) // _CHARACTERS_A_TOKEN)


def statements(handles: Handles, conversation: str, turn: StoredTurn) -> Iterator[Statement]:
    """Only what the bank holds is shown, so nothing that it refused, held or has forgotten."""
    said, bank = turn.entries[0], handles.banks.writable
    worthy = [judged for judged in said.judged or () if _is_worth_reading(judged.verdict)]
    if said.hidden or not worthy:
        return
    own = [p for p in _passages(handles, conversation, said.seq) if p.voice == "user"]
    for judged in worthy:
        text = said.message.text[judged.start : judged.end]
        if passage := next((p for p in own if text in p.text), None):
            before = own[: own.index(passage) + (not passage.text.startswith(text))]
            is_terse = judged.verdict.kind == "choice" or len(content_terms(text)) <= LONGEST_TERSE
            leans_on = _leaned_on(handles, conversation, turn, judged, before) if is_terse else ()
            yield Statement(said.seq, judged, text, passage, leans_on)
        elif bank is None:
            yield Statement(said.seq, judged, text, None)


def compose(handles: Handles, waiting: Iterable[Statement], judge: Judge) -> ReadingRequest | None:
    """A request on as many of the first statements as fit, or None if there are none."""
    taken, room = list[Statement](), SENTENCES
    for statement in waiting:
        room -= sum(map(_cost, (statement.text, *(p.text for p in statement.leans_on))))
        if taken and (room < 0 or len(taken) == MOST_SENTENCES):
            break
        taken.append(statement)
    if not taken:
        return None
    # Seeded, so that a request comes out the same until something in it changes.
    said = " ".join(statement.text for statement in taken)
    random, mixed = Random(said), list[Statement | Control](taken)
    for control in replies.drawn(said, random):
        mixed.insert(random.randint(0, len(mixed)), control)
    bank = handles.banks.writable
    mission = _flat(bank.mission.holds if bank else "")[: MISSION * _CHARACTERS_A_TOKEN]
    episodes = dict(zip(ascii_uppercase, _episodes(handles, taken, judge), strict=False))
    return ReadingRequest(head_within(mission, MISSION), episodes, dict(enumerate(mixed, 1)))


def is_before(old: Record, new: Record) -> bool:
    """Turns that were imported together share one time, and only their refs are in order."""
    (ours, _, first), (theirs, _, second) = ((p.ref or "").rpartition("#") for p in (old, new))
    if ours == theirs and first.isdecimal() and second.isdecimal():
        return int(first) < int(second)
    return old.at <= new.at


def _is_worth_reading(verdict: Verdict) -> bool:
    may_last = verdict.kind in (*STATED, "choice") or verdict.holds == "perhaps always"
    return verdict.voice == "user" and may_last


def _passages(handles: Handles, conversation: str, seq: int) -> list[Record]:
    bank = handles.banks.writable
    found = bank.recorded_from(ref_of(conversation, seq)) if bank else []
    return [p for p in found if not p.withheld and p.verdict and p.verdict.by != "model"]


def _leaned_on(
    handles: Handles, conversation: str, turn: StoredTurn, judged: Judged, own: Sequence[Record]
) -> list[Record]:
    """The end of the last exchange, and the start of this message. A choice needs every option."""
    last = turn.earlier[-1] if turn.earlier else None
    earlier = _passages(handles, conversation, last.seq) if last and not last.hidden else []
    asked, reply = ([p for p in earlier if p.voice == voice] for voice in ("user", "assistant"))
    reply = reply if judged.verdict.kind == "choice" else reply[-_PASSAGES_BEFORE:]
    found = [*asked[-_PASSAGES_BEFORE:], *reply, *own[-_PASSAGES_BEFORE:]]
    return _within(found[::-1], LEANED_ON)[::-1]


def _episodes(handles: Handles, taken: Sequence[Statement], judge: Judge) -> list[Record]:
    """Each statement's nearest comes before any statement's second."""
    if (bank := handles.banks.own) is None:
        return []
    ranked: list[tuple[int, Record]] = []
    for statement in taken:
        text, passage = statement.text, statement.passage
        vector = judge.vector(text)
        near = nearest(bank, judge.embedder, text, vector, 2 * EPISODES_COMPARED, users_only=True)
        near.sort(key=lambda n: 0 if vector is None or n.vector is None else -n.vector @ vector)
        earlier = [n.record for n in near if passage and is_before(n.record, passage)]
        ranked += enumerate(earlier[:EPISODES_A_SENTENCE])
    best_first = {old.id: old for _, old in sorted(ranked, key=lambda pair: pair[0])}
    return _within(list(best_first.values()), EPISODES, _LONGEST_EPISODE)


def _within(records: Sequence[Record], tokens: int, longest: int | None = None) -> list[Record]:
    for count, record in enumerate(records):
        if (tokens := tokens - _cost(record.text[:longest])) < 0:
            return list(records[:count])
    return list(records)


def _cost(text: str) -> int:
    """With the label that opens its line."""
    return size(text) + 10


def _dated(episode: Record) -> str:
    return f"[{episode.at.date()}] {shorten(_flat(episode.text), _LONGEST_EPISODE)}"


def _flat(text: str) -> str:
    return " ".join(text.split())
