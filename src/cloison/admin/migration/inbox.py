"""The owner's inbox: entries that a migration would not place by itself. They are in no profile."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cloison.admin.migration.applying import apply_as_part_of, check
from cloison.admin.migration.entries import EntryOutcome, Plan, PlanEntry
from cloison.admin.migration.log import MigrationLog
from cloison.errors import NotFoundError
from cloison.home import Home


def waiting(home: Home) -> dict[int, PlanEntry]:
    """By number, oldest first. Each has its best guess of a place, and why it waits."""
    rows = MigrationLog(home).rows().values()
    return {
        logged.number: logged.entry for logged in rows if logged.state == "waiting" and logged.entry
    }


def file(
    home: Home,
    numbers: Sequence[int],
    profile: str | None = None,
    level: int | None = None,
    *,
    note: str = "",
    override: bool = False,
) -> tuple[EntryOutcome, ...]:
    """Write entries where the owner says, or else as guessed. One that is refused stays."""
    rows, by_source = MigrationLog(home).rows(), dict[Path | None, list[PlanEntry]]()
    for entry in (named := _named(home, numbers)):
        moved = entry.moved(profile or entry.profile, entry.level if level is None else level)
        moved = replace(moved, note=note or moved.note, earlier="It waited in the inbox.")
        by_source.setdefault(rows[entry.id].migration, []).append(moved)
    plans = {source: Plan(home.path, "inbox", tuple(some)) for source, some in by_source.items()}
    for plan in plans.values():
        check(home, plan)
    runs = [apply_as_part_of(home, p, source, override=override) for source, p in plans.items()]
    outcomes = {outcome.entry.id: outcome for run in runs for outcome in run.outcomes}
    return tuple(outcomes[entry.id] for entry in named)


def drop(home: Home, numbers: Sequence[int]) -> list[PlanEntry]:
    """Erase their words for good. A later migration does not bring them back."""
    log = MigrationLog(home)
    with log.locked():
        log.record(entries := _named(home, numbers), "dropped")
    return entries


def _named(home: Home, numbers: Sequence[int]) -> list[PlanEntry]:
    entries = waiting(home)
    if unknown := [number for number in numbers if number not in entries]:
        raise NotFoundError(f"No entry {unknown[0]} waits. Take its number from `inbox`.")
    return [entries[number] for number in dict.fromkeys(numbers)]
