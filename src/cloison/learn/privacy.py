"""Off the record: said before, it keeps a turn out of memory; said just after, it erases it."""

from collections.abc import Iterator, Sequence

from cloison.errors import ConflictError
from cloison.handles import Handles
from cloison.learn.exchange import AUTHOR, Exchange, Learned, ref_of
from cloison.learn.features import Reading
from cloison.learn.judge import LIKELY, Sentence
from cloison.records.conversations.transcript import Hidden

_ASIDE = ("private", "unsay", "remark")
_STAYS = "It stays in this conversation, and no other can find it."
_TOLD: dict[Hidden, str] = {
    "this turn": f"Off the record: this turn is not remembered. {_STAYS}",
    "next turn too": "Off the record: neither this turn nor the next is remembered.",
    "from here on": "Off the record: nothing more of this conversation is remembered. "
    "Start a new one to go back on the record.",
}


def off_the_record(
    handles: Handles, exchange: Exchange, sentences: Sequence[Sentence], learned: Learned
) -> Hidden:
    """How much is hidden from this turn on. What the turn takes back is erased here."""
    hidden = _carried_over(exchange)
    if takes_back(sentences) and not exchange.old:  # What an old turn took back was skipped.
        _take_back(handles, exchange, learned)
    for _, reading in _private(sentences):
        if _unsays(reading):
            hidden = hidden or "this turn"
        elif reading.flag("onward") >= LIKELY or hidden == "from here on":
            hidden = "from here on"
        else:
            is_bare = all(other.verdict.kind in _ASIDE for other in sentences)
            hidden = "next turn too" if is_bare and reading.flag("next") >= LIKELY else "this turn"
    is_told_already = hidden == "this turn" and exchange.earlier and takes_back(sentences)
    if hidden and not is_told_already:
        learned.warnings.append(_TOLD[hidden])
    return hidden


def takes_back(sentences: Sequence[Sentence]) -> bool:
    """Whether they withdraw the turn before. After something else, they would speak of that."""
    return any(
        _unsays(reading) and all(before.verdict.kind in _ASIDE for before in sentences[:place])
        for place, reading in _private(sentences)
    )


def _private(sentences: Sequence[Sentence]) -> Iterator[tuple[int, Reading]]:
    for place, sentence in enumerate(sentences):
        reading, is_the_users = sentence.reading, sentence.verdict.voice == "user"
        if reading and is_the_users and reading.chance("private", "unsay") >= LIKELY:
            yield place, reading


def _unsays(reading: Reading) -> bool:
    return reading.chance("unsay") >= reading.chance("private")


def _carried_over(exchange: Exchange) -> Hidden:
    # Not only the last one: a message that a client wrote is not judged, and carries nothing on.
    if any(entry.hidden == "from here on" for entry in exchange.earlier):
        return "from here on"
    before = exchange.earlier[-1].hidden if exchange.earlier else ""
    if exchange.hidden in _TOLD:
        return exchange.hidden
    return "this turn" if before == "next turn too" else ""


def _take_back(handles: Handles, exchange: Exchange, learned: Learned) -> None:
    reading = handles.conversations.reading()
    if not (reading and exchange.earlier) or exchange.stranger:
        return
    turn = exchange.earlier[-1]
    if turn.hidden not in _TOLD:
        reading.hide(turn.seq, "this turn")
    erase(handles, ref_of(exchange.conversation, turn.seq), learned)
    learned.warnings.append(f"The turn before this one was erased from memory. {_STAYS}")


def erase(handles: Handles, ref: str, learned: Learned) -> None:
    """Take out all that one exchange put in the bank, in files and in review."""
    if bank := handles.levels.banks.writable:
        bank.erase_exchange(ref)
    lines, changes = handles.conversations.lines(), handles.changes
    for change in filter(None, map(changes.find, lines.changes_from(ref))):
        if change.status == "proposed":
            changes.discard(change)
        elif change.status == "applied":
            try:
                changes.undo(change.id, by=AUTHOR)
            except ConflictError:
                learned.warnings.append(
                    f"A line of {change.file} came from that turn, and has been edited since. "
                    "Remove it yourself."
                )
    lines.drop(ref)
