"""A draft waits in review with the note that holds its data, and the two are accepted as one."""

from cloison.changes import Change, Hold
from cloison.changes.log import diff
from cloison.handles import Handles
from cloison.levels.reference import WIKI
from cloison.levels.reference.wiki import drafts
from cloison.levels.skills import Skill
from cloison.proposals import CHANGES_A_SKILL
from cloison.records.conversations.lines import digest
from cloison.search.analysis import words
from cloison.text.secrets import redact
from cloison.upkeep.teaching import drafting
from cloison.upkeep.teaching.data import separated
from cloison.upkeep.teaching.procedure import Procedure, procedure_in

TEACHING = "teaching"
"""The author of drafted skills."""

_NEW_VALUES = "It changes the values that a skill uses."
_NEW = "A new skill is a standing instruction."


def propose(handles: Handles, given: Procedure, why: str, conversation: str = "") -> Change | None:
    """None if the profile has these steps, or the owner has turned them down."""
    procedure, data = separated(given)
    signature = digest(" ".join(words(" ".join(given.steps))))
    earlier = handles.changes.made_by(TEACHING)
    if any(_settles(change, procedure, signature) for change in earlier):
        return None
    skill = _same_skill(handles, procedure)
    if skill and not procedure.taught:
        return None
    name = skill.name if skill else drafting.name_for(procedure)
    file, note = skill.source if skill else f"skills/{name}/SKILL.md", f"{name} data"
    notes, details = [note] if data else [], {"steps": signature, "note": note, "data": data}

    def write(current: str) -> str:
        if current:
            return drafting.revised(current, procedure, notes)
        return redact(drafting.drafted(procedure, notes))

    hold = Hold(CHANGES_A_SKILL if skill else _NEW, "conversation", details, conversation)
    draft = handles.changes.edit(file, write, by=TEACHING, why=why, propose=hold)
    if draft and draft.hold != hold:  # The same steps wait already, with other values.
        handles.changes.discard(draft)
        draft = handles.changes.edit(file, write, by=TEACHING, why=why, propose=hold)
    elif not draft and data:
        file, text = _note(handles, note, data)
        hold = Hold(_NEW_VALUES, "conversation", {"steps": signature}, conversation)
        draft = handles.changes.edit(file, lambda _: text, by=TEACHING, why=why, propose=hold)
    for older in handles.changes.proposals() if draft else ():
        if (older.author, older.file) == (TEACHING, file) and older != draft:
            handles.changes.discard(older)
    return draft


def note_diff(handles: Handles, proposal: Change) -> str:
    """What accepting a draft would do to the wiki."""
    if not (note := _note_of(handles, proposal)):
        return ""
    return diff(note[0], handles.changes.read(note[0]).text, note[1])


def write_note(handles: Handles, proposal: Change) -> Change | None:
    if not (note := _note_of(handles, proposal)):
        return None
    why = f"the values that {proposal.file} points to"
    return handles.changes.edit(note[0], lambda _: note[1], by=TEACHING, why=why)


def _note_of(handles: Handles, proposal: Change) -> tuple[str, str] | None:
    details = proposal.hold.details if proposal.hold and proposal.author == TEACHING else {}
    return _note(handles, details["note"], details["data"]) if details.get("data") else None


def _note(handles: Handles, name: str, data: str) -> tuple[str, str]:
    """Its file, and its new text."""
    file = WIKI + next(iter(handles.levels.reference.wiki.own(name)), f"{name}.md")
    return file, drafts.with_body(handles.changes.read(file).text, data)


def _settles(earlier: Change, procedure: Procedure, signature: str) -> bool:
    """Teaching other steps is a new draft. Merely repeating the like of an old one is not."""
    if procedure.taught:
        is_same = earlier.hold is not None and earlier.hold.details.get("steps") == signature
        return is_same and earlier.status != "applied"
    return _has_like_steps(earlier.texts()[1].partition("\n---\n")[2], procedure)


def _same_skill(handles: Handles, procedure: Procedure) -> Skill | None:
    skills = [s for s in handles.levels.skills.all() if s.origin in ("profile", "learned")]
    name = drafting.name_for(procedure)
    named = (s for s in skills if name in (s.name, drafting.name_of(s.name)))
    alike = (s for s in skills if _has_like_steps(s.body, procedure))
    return next(named, None) or next(alike, None)


def _has_like_steps(body: str, procedure: Procedure) -> bool:
    other = procedure_in(body)
    return other is not None and other.is_like(procedure)
