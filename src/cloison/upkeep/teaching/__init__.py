"""A procedure that the user taught, or keeps repeating, becomes a proposed skill."""

from collections.abc import Iterator

from cloison.changes import Change
from cloison.errors import InputError, warn_of
from cloison.handles import Handles
from cloison.learn.ledger import Ledger
from cloison.profile import Profile
from cloison.records.conversations.transcript import UNATTENDED, Conversation
from cloison.upkeep.teaching.drafting import skill_text
from cloison.upkeep.teaching.procedure import Procedure, procedure_in
from cloison.upkeep.teaching.proposing import propose

__all__ = ["draft_skills", "skill_text"]

REPEATED_FROM = 3
"""In this many conversations."""
_LOOKALIKES_COMPARED = 60
_READ = "read up to"


def draft_skills(profile: Profile) -> list[Change]:
    """The proposals that the messages not yet read give rise to."""
    handles = profile.handles()
    ledger, last = Ledger(handles, "teaching"), handles.conversations.last_seq()
    if last <= (read := int(ledger.get(_READ) or 0)):
        return []
    with ledger.held(wait=False) as held:
        if not held:
            return []
        changed = handles.conversations.changed_since(read)
        marks = ledger.among([conversation.id for conversation in changed])
        drafts = list(_drafts(handles, marks, changed))
        ledger.put(marks | {_READ: str(last)})
    waiting = {proposal.id for proposal in handles.changes.proposals()} if drafts else set()
    return list({draft.id: draft for draft in drafts if draft.id in waiting}.values())


def _drafts(
    handles: Handles, marks: dict[str, str], changed: list[Conversation]
) -> Iterator[Change]:
    """Moves each conversation's mark to its last message."""
    for conversation in filter(_is_the_users, changed):
        _, seq = map(int, marks.get(conversation.id, "0 0").split())
        for entry in handles.conversations.entries(conversation.id, seq + 1):
            seq = entry.seq
            is_new = entry.message.role == "user" and not entry.repeated
            if is_new and (found := procedure_in(entry.message.text)):
                yield from _draft(handles, found, conversation.id)
        marks[conversation.id] = f"{conversation.messages} {seq}"


def _draft(handles: Handles, procedure: Procedure, conversation: str) -> list[Change]:
    if procedure.taught:
        why = f"steps that you taught in conversation {conversation}"
    elif (count := _conversations_with(handles, procedure)) >= REPEATED_FROM:
        why = f"steps that you gave in {count} conversations, such as {conversation}"
    else:
        return []
    try:
        return [change] if (change := propose(handles, procedure, why, conversation)) else []
    except InputError as error:
        warn_of([f"No skill was drafted from conversation {conversation}. {error}"])
        return []


def _conversations_with(handles: Handles, procedure: Procedure) -> int:
    conversations = handles.conversations
    holding = {
        said.conversation
        for said in conversations.search(" ".join(procedure.steps), _LOOKALIKES_COMPARED)
        if said.role == "user" and (other := procedure_in(said.text)) and procedure.is_like(other)
    }
    return sum(_is_the_users(conversations.get(conversation)) for conversation in holding)


def _is_the_users(conversation: Conversation) -> bool:
    may_teach = not (conversation.untrusted or conversation.read_only)
    return conversation.channel not in UNATTENDED and may_teach
