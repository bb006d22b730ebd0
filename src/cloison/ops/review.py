"""What waits for the owner: what each change would do, where it comes from, and why it waits."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from cloison import proposals
from cloison.episodes.episode import Receipt, Record
from cloison.errors import CloisonError, warn_of
from cloison.handles import Handles
from cloison.language.markdown import WIKI
from cloison.ops import draft_skills, moves, promote
from cloison.profile import Profile
from cloison.skills.audit import audit
from cloison.storage.change_log import Change, Hold, Origin
from cloison.storage.history import OWNER

Kind = Literal["memory", "journal", "note", "skill", "episode"]

_KINDS: dict[str, Kind] = {
    "journal/": "journal",
    WIKI: "note",
    "skills/": "skill",
    proposals.PROPOSED_EPISODE: "episode",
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


def waiting(profile: Profile) -> list[Proposal]:
    """Oldest first."""
    handles = profile.handles()
    return [_described(handles, change) for change in reversed(handles.changes.proposals())]


def held(profile: Profile) -> list[Record]:
    """What the mission of the profile's own bank keeps out of recall until the owner decides."""
    try:
        bank = profile.banks.writable
        return bank.withheld() if bank else []
    except CloisonError as error:  # A damaged bank must not hide the proposals.
        warn_of([f"What the mission holds back could not be counted. {error}"])
        return []


def accept(profile: Profile, proposal_id: int) -> Change | Receipt | None:
    """Carry a proposal out. A change to a file can then be undone like any other."""
    handles = profile.handles()
    proposal = handles.changes.proposal(proposal_id)
    # The note first: a skill must never point to values that are not there.
    note = draft_skills.write_note(handles, proposal)
    try:
        done = moves.accept(handles, proposal_id, lambda message: warn_of([message]))
    except CloisonError:
        if note:
            handles.changes.undo(note.id, by=note.author)
        raise
    if isinstance(done, Change):
        _follow_up(profile, done, proposal.hold)
    return done


def reject(profile: Profile, proposal_id: int) -> None:
    profile.changes.reject(proposal_id)


def _described(handles: Handles, change: Change) -> Proposal:
    kind, hold = _kind(change), change.hold or _unexplained(handles, change)
    return Proposal(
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


def _kind(change: Change) -> Kind:
    return next((kind for top, kind in _KINDS.items() if change.file.startswith(top)), "memory")


def _unexplained(handles: Handles, change: Change) -> Hold:
    """The wiki holds a write back by itself, and a caller may give no reason."""
    if change.author == OWNER:
        return Hold("owned", "owner")
    if handles.agent.bridge:
        return Hold("bridge")
    return Hold("owned") if _kind(change) == "note" else Hold("untrusted", "untrusted")


def _findings(change: Change) -> tuple[str, ...]:
    if _kind(change) != "skill":
        return ()
    return tuple(map(str, audit({change.file: change.new or b""}, "")))


def _follow_up(profile: Profile, change: Change, hold: Hold | None) -> None:
    path = change.file.removeprefix(WIKI)
    if _findings(change):
        name = change.file.split("/")[-2]
        warn_of([f"The audit withholds this skill. Read `skills show {name}`, then approve it."])
    elif hold and (episode_id := hold.details.get("promotes")):
        found = profile.banks.find([episode_id]).get(episode_id)
        if found and not found.replaced_by:
            promote.promote(profile, episode_id, path)
