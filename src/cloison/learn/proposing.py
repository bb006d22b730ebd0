"""Where the speaker or the wiring cannot be trusted, only stated facts go on, as proposals."""

from collections.abc import Sequence

from cloison.conversations.receipts import TurnReceipt
from cloison.episodes.episode import Episode
from cloison.handles import Handles
from cloison.language.verdict import STATED
from cloison.learn.exchange import AUTHOR, Exchange, Learned, Rejected
from cloison.learn.judge import Sentence
from cloison.review_policy import propose_episode
from cloison.storage.change_log import Change, Hold


def propose(
    handles: Handles,
    exchange: Exchange,
    sentences: Sequence[Sentence],
    hold: Hold,
    learned: Learned,
) -> None:
    for sentence in sentences:
        verdict = sentence.verdict
        if verdict.voice != "user" or not (verdict.kind in STATED or verdict.asked):
            continue
        if sentence.held:
            learned.rejected.append(Rejected(sentence.text, sentence.held))
        elif change := _proposal(handles, exchange, sentence.text, hold):
            lines = handles.conversations.line_sources()
            lines.add(change.id, change.file, sentence.text, exchange.conversation, exchange.ref)
            learned.proposals.append(change.id)
            if verdict.asked and not exchange.stranger:
                learned.receipts.append(TurnReceipt.of_change(change))


def _proposal(handles: Handles, exchange: Exchange, text: str, hold: Hold) -> Change | None:
    """An episode or, with no bank, a line for the journal."""
    stranger, conversation = exchange.stranger, exchange.conversation
    why = f"said by {stranger} in {exchange.ref}" if stranger else f"you said so in {exchange.ref}"
    if (bank := handles.banks.writable) is None:
        entry = f"{stranger}: {text}" if stranger else text
        return handles.journal.add(entry, by=AUTHOR, why=why, propose=hold, at=exchange.at)
    if bank.holding(text, exchange.at):
        return None
    episode = Episode(text, exchange.at, stranger or None, conversation or None, exchange.ref)
    return propose_episode(handles, episode, hold, by=AUTHOR, why=why)
