"""Requests to forget a subject. Each waits in review, since only the owner's yes erases.

One that was said in a conversation names its sentence by a digest, and so is no copy of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from cloison.conversations.progress import digest
from cloison.conversations.receipts import TurnReceipt
from cloison.conversations.transcript import turn_of
from cloison.errors import NotFoundError
from cloison.handles import Handles
from cloison.learn.erasure.plan import Copy
from cloison.learn.erasure.wording import sentences
from cloison.learn.exchange import AUTHOR, Exchange, LearningReport
from cloison.learn.judge import Sentence, subject_to_forget
from cloison.review_policy import FORGET_REQUEST, Actor
from cloison.search.terms import content_terms, terms
from cloison.storage.change import Change, Hold


@dataclass(frozen=True)
class Request:
    id: int
    """Of its proposal."""
    subject: str
    """Empty if the sentence names none, or has been erased."""
    said: tuple[Copy, ...] = ()
    """The sentence, in its conversation."""


def set_aside(
    handles: Handles, exchange: Exchange, said: Sequence[Sentence], report: LearningReport
) -> list[Sentence]:
    """Make a turn's requests wait, and return its sentences that are on something else."""
    asking = [s for s in said if s.verdict.kind == "forget" and s.verdict.voice == "user"]
    if not asking or not exchange.conversation:
        return list(said)
    for sentence in asking if not (exchange.stranger or exchange.old) else ():
        if change := _propose(handles, exchange, sentence.text):
            report.proposals.append(change.id)
            report.receipts.append(TurnReceipt("forget", change=change.id, file=change.file))
    named = {term for s in asking for term in content_terms(subject_to_forget(s.text))}
    return [s for s in said if s not in asking and named.isdisjoint(terms(s.text))]


def ask(handles: Handles, actor: Actor, subject: str) -> TurnReceipt:
    """Make a request wait that a client's model passes on. Its proposal holds the subject."""
    wanted = set(content_terms(subject))
    twin = next((r for r in waiting(handles) if set(content_terms(r.subject)) == wanted), None)
    change = (
        handles.changes.proposal(twin.id)
        if twin
        else handles.changes.edit(
            f"{FORGET_REQUEST}new",
            lambda _: subject,
            by=actor.name,
            why="asked to forget",
            propose=Hold("forget", actor.origin),
        )
    )
    assert change
    return TurnReceipt("forget", change=change.id, file=change.file)


def waiting(handles: Handles) -> list[Request]:
    proposals = handles.changes.proposals()
    return [read(handles, change) for change in proposals if change.file.startswith(FORGET_REQUEST)]


def read(handles: Handles, proposal: Change) -> Request:
    if not proposal.file.startswith(FORGET_REQUEST):
        raise NotFoundError(f"Proposal {proposal.id} is no request to forget: see `review`.")
    text, details = proposal.texts()[1], proposal.hold.details if proposal.hold else {}
    if "sentence" not in details:
        return Request(proposal.id, text)
    progress, source = handles.conversations.learning_progress(), turn_of(text)
    turn = progress.turn(*source) if progress and source else None
    if not (source and turn and turn.entries[0].seq == source[1]):
        return Request(proposal.id, "")
    message = turn.entries[0].message.text
    length = int(details["length"])
    parts = (message[at : at + length] for at in range(len(message) - length + 1))
    if not (asked := next((part for part in parts if digest(part) == details["sentence"]), "")):
        return Request(proposal.id, "")
    place, key = f"conversation {source[0]}", str(source[1])
    said = (Copy("message", place, key, s) for s in sentences(message) if s in asked or asked in s)
    return Request(proposal.id, subject_to_forget(asked), tuple(said))


def _propose(handles: Handles, exchange: Exchange, sentence: str) -> Change | None:
    """None if the owner has answered it already: a turn may be learnt from twice."""
    sources, changes = handles.conversations.line_sources(), handles.changes
    file = f"{FORGET_REQUEST}{digest(exchange.ref + sentence)}"
    if made := sources.in_file(file):
        return next((c for c in changes.find_all(made.values()) if c.status == "proposed"), None)
    details = {"sentence": digest(sentence), "length": len(sentence)}
    hold = Hold("forget", details=details, conversation=exchange.conversation)
    why = f"you said so in {exchange.ref}"
    if change := changes.edit(file, lambda _: exchange.ref, by=AUTHOR, why=why, propose=hold):
        sources.add(change.id, file, "", exchange.conversation, exchange.ref)
    return change
