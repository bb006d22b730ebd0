"""Identity, resident memory, the journal, and the history of a profile's files."""

from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

from cloison.language.outline import Outline
from cloison.memory.identity import IDENTITY_FILE
from cloison.ops import memory, review
from cloison.storage.history import Snapshot
from cloison.web.api.shapes import (
    PAGE_SIZE,
    ChangeRecord,
    Draft,
    Given,
    Limit,
    Offset,
    Saved,
    Shown,
    Slice,
    profile_router,
)
from cloison.web.callers import Owning, Reading, Writing

router = profile_router("Memory")

FileName = Literal["MEMORY.md", "USER.md"]


class ShownFact(Shown):
    text: str
    section: str
    line: int
    """Where it starts, counted from 1."""


@dataclass(frozen=True)
class MemoryFile(Snapshot):
    file: str
    budget: int
    """In characters."""
    facts: list[ShownFact]


class NewFact(Given):
    text: str
    section: str | None = None
    """With neither this nor `user`, the fact goes to today's journal."""
    user: bool = False
    """Put it in USER.md."""


class ChosenFact(Given):
    match: str
    """Words that one fact alone contains."""
    section: str | None = None
    """The one that it is under, if two facts match."""
    line: int | None = None
    """As it was read. `match` is then its whole text, or the request is refused with 409."""
    version: str | None = None
    """Of the file, as it was read. The request is refused with 409 if it has changed since."""

    def place(self, file: FileName) -> dict[str, Any]:
        return self.model_dump(include={"section", "line", "version"}) | {"user": file == "USER.md"}


class Rewording(ChosenFact):
    text: str


class Demotion(ChosenFact):
    note: str | None = None


class Demoted(Shown):
    receipt: str
    path: str
    change: ChangeRecord
    """To the resident file. Undoing it takes the fact out of the note too."""


@dataclass(frozen=True)
class JournalDay(Snapshot):
    day: date


@router.get("/memory/{file}")
def read_memory(visit: Reading, file: FileName) -> MemoryFile:
    """The text and facts of MEMORY.md or USER.md, with the version that a save needs."""
    resident = visit.handles.memory.file(user=file == "USER.md")
    saved = resident.read()
    facts = [
        ShownFact(text=fact.text, section=fact.section, line=fact.lines.start + 1)
        for fact in Outline(saved.text).facts
    ]
    return MemoryFile(
        file=file, text=saved.text, version=saved.version, budget=resident.budget, facts=facts
    )


@router.put("/memory/{file}")
def save_memory(visit: Owning, file: FileName, draft: Draft) -> Saved:
    """Replace the whole file, unless it has changed since `version` was read."""
    change = memory.save(
        visit.handles, visit.actor, draft.text, draft.version, user=file == "USER.md"
    )
    return Saved.of(change)


@router.post("/memory")
def add_fact(visit: Writing, fact: NewFact) -> Saved:
    """Add it to resident memory or, with neither `section` nor `user`, to today's journal."""
    section = (fact.section or "").strip() or None
    return Saved.of(memory.add(visit.handles, visit.actor, fact.text, section, user=fact.user))


@router.post("/memory/{file}/replace")
def replace_fact(visit: Owning, file: FileName, fact: Rewording) -> Saved:
    """Rewrite the whole fact that contains `match`."""
    change = memory.replace(visit.handles, visit.actor, fact.match, fact.text, **fact.place(file))
    return Saved.of(change)


@router.post("/memory/{file}/remove")
def remove_fact(visit: Owning, file: FileName, fact: ChosenFact) -> Saved:
    """Remove the fact that contains `match`."""
    change = memory.remove(visit.handles, visit.actor, fact.match, **fact.place(file))
    return Saved.of(change)


@router.post("/memory/{file}/demote")
def demote_fact(visit: Owning, file: FileName, fact: Demotion) -> Demoted:
    """Move a fact to the wiki, and leave a signpost."""
    done = memory.demote(visit.handles, visit.actor, fact.match, fact.note, **fact.place(file))
    receipt = f"Moved to the note {done.path}. A signpost points to it."
    return Demoted(receipt=receipt, path=done.path, change=ChangeRecord.of(done.change))


@router.get("/journal")
def list_journal_days(visit: Reading, offset: Offset = 0, limit: Limit = PAGE_SIZE) -> Slice[date]:
    """Newest first."""
    return Slice[date].of(visit.handles.journal.days()[::-1][offset:], limit)


@router.get("/journal/{day}")
def read_journal(visit: Reading, day: date) -> JournalDay:
    """The text of one day, with the version that a save needs."""
    page = visit.handles.changes.read(visit.handles.journal.file(day))
    return JournalDay(day=day, text=page.text, version=page.version)


@router.put("/journal/{day}")
def save_journal(visit: Owning, day: date, draft: Draft) -> Saved:
    """Replace the whole of one day, unless it has changed since `version` was read."""
    return Saved.of(memory.save_journal(visit.handles, visit.actor, day, draft.text, draft.version))


@router.get("/history")
def list_changes(
    visit: Owning, file: str | None = None, offset: Offset = 0, limit: Limit = PAGE_SIZE
) -> Slice[ChangeRecord]:
    """Newest first."""
    changes = visit.handles.changes.operations(file, offset + limit + 1)[offset:]
    return Slice[ChangeRecord].of(list(map(ChangeRecord.of, changes)), limit)


@router.post("/history/{change}/undo")
def undo_change(visit: Owning, change: int) -> Saved:
    """Take back the whole entry of history that it belongs to. Later edits are kept."""
    return Saved.of_undo(review.undo(visit.handles, visit.actor, change))


@dataclass(frozen=True)
class IdentityFile(Snapshot):
    budget: int
    """In characters."""


@router.get("/identity")
def read_identity(visit: Owning) -> IdentityFile:
    """The text of SOUL.md, with its budget and the version that a save needs."""
    handles = visit.handles
    saved, budget = handles.changes.read(IDENTITY_FILE), handles.identity.budget
    return IdentityFile(text=saved.text, version=saved.version, budget=budget)


@router.put("/identity")
def save_identity(visit: Owning, draft: Draft) -> Saved:
    """Replace the whole of SOUL.md, unless it has changed since `version` was read."""
    return Saved.of(memory.save_identity(visit.handles, visit.actor, draft.text, draft.version))
