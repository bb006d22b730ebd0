"""The owner's inbox: entries that a migration would not place by itself. No profile reads it."""

from pydantic import Field

from cloison.admin.migration import inbox
from cloison.web.api.migration import Destination, MigrationEntry
from cloison.web.api.shapes import PAGE_SIZE, Done, Given, Limit, Offset, Shown, Slice, home_router
from cloison.web.callers import Owner

router = home_router("Migration")


class InboxEntry(Shown):
    number: int
    entry: MigrationEntry
    """With its best guess of a place, and why it waits."""


class InboxChoice(Given):
    numbers: list[int] = Field(min_length=1)


class Filing(InboxChoice, Destination):
    override: bool = False
    """Store an episode that the bank's mission refuses."""


class Filed(Done):
    entries: list[MigrationEntry]
    """One that is refused is `waiting` still."""


@router.get("/inbox")
def list_inbox(home: Owner, offset: Offset = 0, limit: Limit = PAGE_SIZE) -> Slice[InboxEntry]:
    """Oldest first."""
    waiting = list(inbox.waiting(home).items())[offset : offset + limit + 1]
    entries = [
        InboxEntry(number=number, entry=MigrationEntry.of(entry, "waiting", entry.reason))
        for number, entry in waiting
    ]
    return Slice[InboxEntry].of(entries, limit)


@router.post("/inbox/file")
def file_inbox_entries(home: Owner, given: Filing) -> Filed:
    outcomes = inbox.file(home, given.numbers, given.profile, given.level, override=given.override)
    entries = list(map(MigrationEntry.applied, outcomes))
    said = {"written": "Filed in {}: {}", "proposed": "It waits for review in {}: {}"}
    if len(entries) == 1:
        receipt = said.get(entries[0].state, "Not filed in {}. {}")
        return Filed(receipt=receipt.format(entries[0].profile, entries[0].detail), entries=entries)
    filed = sum(entry.state in said for entry in entries)
    return Filed(receipt=f"Filed {filed} of {len(entries)}.", entries=entries)


@router.post("/inbox/drop")
def drop_inbox_entries(home: Owner, given: InboxChoice) -> Done:
    """Erase their words for good. A later migration does not bring them back."""
    return Done(receipt=f"Dropped {len(inbox.drop(home, given.numbers))}.")
