"""The owner's last word on changes: list the proposals, accept or reject one, and undo."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from cloison.episodes.episode import Episode, Receipt, Record
from cloison.errors import CloisonError, InputError, quoting, warn_of
from cloison.handles import Handles
from cloison.language.markdown import WIKI
from cloison.ops import correct, draft_skills, episode_links, episodes, knowledge, promote
from cloison.review_policy import FORGET_REQUEST, PROPOSED_EPISODE, Actor
from cloison.skills.audit import audit
from cloison.storage.change import Change, Hold, Operation, Origin
from cloison.storage.history import OWNER

Kind = Literal["memory", "journal", "note", "skill", "episode", "forget"]

_KINDS: dict[str, Kind] = {
    "journal/": "journal",
    WIKI: "note",
    "skills/": "skill",
    PROPOSED_EPISODE: "episode",
    FORGET_REQUEST: "forget",
}


@dataclass(frozen=True)
class Proposal:
    id: int
    at: datetime
    kind: Kind
    target: str
    diff: str
    author: str
    reason: str
    origin: Origin
    conversation: str | None
    waits_because: str
    findings: tuple[str, ...]
    """What the security audit sees in a skill. Accepting it does not approve them."""
    subject: str = ""
    """What a request to forget is about."""


def waiting(handles: Handles) -> list[Proposal]:
    """List the proposals, oldest first."""
    return [_described(handles, change) for change in reversed(handles.changes.proposals())]


def held(handles: Handles) -> list[Record]:
    """List what the bank's mission keeps out of recall until the owner decides."""
    try:
        bank = handles.banks.writable
        return bank.withheld() if bank else []
    except CloisonError as error:  # A damaged bank must not hide the proposals.
        warn_of([quoting("What the mission holds back could not be counted.", error)])
        return []


def accept(handles: Handles, actor: Actor, proposal_id: int) -> Change | Receipt | None:
    """Carry out a proposal, under the budget and the mission as they are now.

    A change to a file can then be undone, with the note that came with it.
    """
    actor.require_owner("accept a proposal")
    proposal = handles.changes.proposal(proposal_id)
    if proposal.file.startswith(PROPOSED_EPISODE):
        return _accept_episode(handles, actor, proposal)
    if _kind(proposal) == "forget":
        raise InputError(
            f"Proposal {proposal_id} asks to forget a subject, and nothing was erased. See what "
            "would go, and confirm it, with `forget --about`.",
            "confirm_forget",
        )
    checks = {file.name: file.check_budget for file in handles.memory.files}
    with handles.changes.operation(proposal.reason):
        # The note first: a skill must never point to values that are not there.
        draft_skills.write_note(handles, proposal)
        change = handles.changes.accept(proposal_id, checks.get(proposal.file))
        if change:
            _follow_up(handles, actor, change, proposal.hold)
    return change


def reject(handles: Handles, actor: Actor, proposal_id: int) -> None:
    actor.require_owner("reject a proposal")
    if _kind(proposal := handles.changes.proposal(proposal_id)) == "forget":
        handles.changes.discard(proposal)  # History would keep its subject.
    else:
        handles.changes.reject(proposal_id)


def undo(handles: Handles, actor: Actor, number: int | None = None) -> Operation:
    """Take back one whole operation, by default the last that stands, or else change nothing."""
    actor.require_owner("undo a change")
    with handles.changes.operation("undo"):
        undone = handles.changes.undo(number, by=actor.name)
        correct.follow_undo(handles, undone)
        episode_links.follow_undo(handles, undone)
        promote.relink(handles, undone)
    knowledge.follow_undo(handles, undone)
    return undone


def _accept_episode(handles: Handles, actor: Actor, proposal: Change) -> Receipt:
    _, bank, replaces = proposal.file.split("/", 2)
    handles.banks.writer(bank)  # Refuses if the profile retains into another bank by now.
    details = dict(proposal.hold.details) if proposal.hold else {}
    details["at"] = datetime.fromisoformat(details["at"]) if details else proposal.at
    details["replaces"] = None if replaces == "new" else replaces
    [retained] = episodes.retain(handles, actor, [Episode(proposal.texts()[1], **details)])
    receipt = retained.unless_refused().receipt
    handles.changes.discard(proposal)
    return receipt


def _described(handles: Handles, change: Change) -> Proposal:
    kind, hold = _kind(change), change.hold or _unexplained(handles, change)
    described = Proposal(
        change.id,
        change.at,
        kind,
        target=change.file,
        diff="\n".join(filter(None, (change.diff(), draft_skills.note_diff(handles, change)))),
        author=change.author,
        reason=change.reason,
        origin=hold.origin,
        conversation=hold.conversation or None,
        waits_because=hold.because,
        findings=_findings(change),
    )
    if kind != "forget":
        return described
    from cloison.learn.erasure.requests import read

    return replace(described, target="forget", diff="", subject=read(handles, change).subject)


def _kind(change: Change) -> Kind:
    return next((kind for top, kind in _KINDS.items() if change.file.startswith(top)), "memory")


def _unexplained(handles: Handles, change: Change) -> Hold:
    """Guess why a proposal waits that was stored with no reason."""
    if change.author == OWNER:
        return Hold("owned", "owner")
    if handles.agent.bridge:
        return Hold("bridge")
    return Hold("owned") if _kind(change) == "note" else Hold("untrusted", "untrusted")


def _findings(change: Change) -> tuple[str, ...]:
    if _kind(change) != "skill":
        return ()
    return tuple(map(str, audit({change.file: change.new or b""}, "")))


def _follow_up(handles: Handles, actor: Actor, change: Change, hold: Hold | None) -> None:
    path = change.file.removeprefix(WIKI)
    if _findings(change):
        name = change.file.split("/")[-2]
        warn_of([f"The audit withholds this skill. Read `skills show {name}`, then approve it."])
    elif hold and (episode_id := hold.details.get("promotes")):
        promote.finish(handles, actor, episode_id, path)
    episode_links.follow_deletion(handles, change)
