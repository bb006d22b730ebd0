from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cloison.cli.common import Invocation, invoked, say, table, write_new_file
from cloison.cli.place import model_options
from cloison.errors import InputError
from cloison.language.tokens import shorten
from cloison.settings import ModelSettings

if TYPE_CHECKING:
    from cloison.admin.migration import Applied, Plan
    from cloison.admin.migration.entries import EntryOutcome, PlanEntry

_PATH = click.Path(path_type=Path)
_LONGEST_TEXT_SHOWN = 160
_TALLY = {
    "written": "written",
    "proposed": "proposed",
    "waiting": "in the inbox",
    "skipped": "skipped",
    "known": "dealt with before",
}


@click.command()
@click.argument("path", type=_PATH)
@click.option("--apply", is_flag=True, help="Carry the plan out. Without this, it is only shown.")
@click.option("--write-plan", type=_PATH, metavar="FILE", help="Save the plan, to edit it.")
@click.option("--from-plan", is_flag=True, help="PATH is a saved plan.")
@click.option("--undo", is_flag=True, help="Take back the migration of PATH, but for later edits.")
@model_options
@invoked
def migrate(
    run: Invocation,
    path: Path,
    apply: bool,
    write_plan: Path | None,
    from_plan: bool,
    undo: bool,
    model: ModelSettings | None,
) -> None:
    """Take in a memory file, a Hermes home, an OpenClaw workspace or Claude Code's memory.

    The source is never changed, and a second run adds only what is new in it.
    """
    from cloison.admin import migration

    if undo:
        if apply or write_plan:
            raise InputError("--undo takes no --apply or --write-plan. Leave those out.")
        undone = migration.undo(run.home, migration.read_plan(path).source if from_plan else path)
        run.show(asdict(undone), str(undone))
        return
    if write_plan and (apply or from_plan):
        raise InputError("--write-plan goes alone. Edit the file, then add --from-plan --apply.")
    if from_plan:
        migration.check(run.home, plan := migration.read_plan(path))
    else:
        plan = migration.plan(run.home, path, model=model)
    if write_plan:
        write_new_file(write_plan, migration.plan_text(plan))
    data = asdict(plan)
    if apply:
        applied = migration.apply(run.home, plan)
        data |= {"entries": list(map(_with_outcome, applied.outcomes)), "created": applied.created}
        run.show(data, lambda: _show_applied(plan, applied))
    else:
        run.show(data, lambda: _show_plan(plan, write_plan))


@click.group(invoke_without_command=True)
@invoked
def inbox(run: Invocation) -> None:
    """List the entries that wait for you to place them. No profile can read them."""
    if not click.get_current_context().invoked_subcommand:
        _list(run)


@inbox.command("list")
@invoked
def list_waiting(run: Invocation) -> None:
    """List them, each with a guess."""
    _list(run)


@inbox.command("file")
@click.argument("numbers", type=int, nargs=-1, required=True)
@click.option("--to", metavar="PROFILE", help="Default: the guess.")
@click.option("--level", type=click.IntRange(0, 4), help="Default: the guess.")
@click.option("--note", default="", metavar="TITLE", help="The note to add to, at level 3.")
@click.option("--override", is_flag=True, help="Store an episode that the mission refuses.")
@invoked
def file_entries(
    run: Invocation,
    numbers: tuple[int, ...],
    to: str | None,
    level: int | None,
    note: str,
    override: bool,
) -> None:
    """Write entries into a profile."""
    from cloison.admin.migration.inbox import file

    outcomes = file(run.home, numbers, to or run.profile_name, level, note=note, override=override)
    run.show(list(map(_with_outcome, outcomes)), lambda: _show_outcomes(outcomes))
    if any(outcome.status in ("waiting", "skipped") for outcome in outcomes):
        raise click.exceptions.Exit(1)


@inbox.command("drop")
@click.argument("numbers", type=int, nargs=-1, required=True)
@invoked
def drop_entries(run: Invocation, numbers: tuple[int, ...]) -> None:
    """Erase entries. Migrating their source again does not bring them back."""
    from cloison.admin.migration.inbox import drop

    dropped = drop(run.home, numbers)
    run.show({"dropped": sorted(set(numbers))}, f"Dropped {len(dropped)}.")


def _list(run: Invocation) -> None:
    from cloison.admin.migration.inbox import waiting

    entries = waiting(run.home)

    def render() -> None:
        rows = ([n, e.profile, e.level, e.text, _origin(e), e.reason] for n, e in entries.items())
        table(["Number", "Guess", "Level", "Entry", "From", "Why it waits"], rows)
        say("\n`inbox file NUMBER… [--to PROFILE] [--level N]` or `inbox drop NUMBER…`")

    data = [{"number": number, **asdict(entry)} for number, entry in entries.items()]
    run.show(data, render if entries else "The inbox is empty.")


def _show_plan(plan: "Plan", saved: Path | None) -> None:
    fresh = [entry for entry in plan.entries if not entry.is_settled]
    placed = sorted((e for e in fresh if e.sure and not e.skip), key=lambda e: (e.level, e.note))
    unsure = [entry for entry in fresh if not (entry.sure or entry.skip)]
    say(f"{plan.source}: {plan.format}, {len(plan.entries)} entries.")
    for name in sorted({entry.profile or "" for entry in placed}):
        rows = [[e.level, _place(e), _text(e)] for e in placed if e.profile == name]
        title = f"{name} (to be created)" if name in plan.new_profiles else name
        _section(title, ["Level", "Place", "Entry"], rows)
    rows = [[e.profile, e.level, _text(e), _origin(e), e.reason] for e in unsure]
    headers = ["Guess", "Level", "Entry", "From", "Why"]
    _section("Unsure: these will wait in the inbox", headers, rows)
    rows = [[_origin(e), _text(e), e.skip] for e in fresh if e.skip]
    _section("Skipped", ["From", "Entry", "Why"], rows)
    _show_left_out(plan)
    if known := len(plan.entries) - len(fresh):
        say(f"\n{known} entries were dealt with before.")
    if saved:
        say(f"\nEdit {saved}, then run `migrate {saved} --from-plan --apply`.")
    else:
        say("\nNothing was written. --apply carries this out; --write-plan FILE lets you edit it.")


def _show_applied(plan: "Plan", applied: "Applied") -> None:
    _show_outcomes([outcome for outcome in applied.outcomes if outcome.status != "known"])
    _show_left_out(plan)
    counts = Counter[str](outcome.status for outcome in applied.outcomes)
    tally = ", ".join(
        f"{counts[status]} {said}" for status, said in _TALLY.items() if counts[status]
    )
    say(f"\n{len(applied.outcomes)} entries" + (f": {tally}." if tally else "."))
    if applied.created:
        say(f"New profiles: {', '.join(applied.created)}.")
    if applied.in_inbox:
        say(f"`inbox` lists the {applied.in_inbox} that wait for you to place them.")
    if applied.to_review:
        say(f"`-p PROFILE review` shows what is offered to {', '.join(applied.to_review)}.")


def _show_outcomes(outcomes: Sequence["EntryOutcome"]) -> None:
    rows = [
        [
            o.entry.profile if o.status in ("written", "proposed") else _TALLY[o.status],
            _text(o.entry),
            o.detail,
        ]
        for o in outcomes
    ]
    _section("", ["Where", "Entry", "Outcome"], sorted(rows, key=lambda row: (row[0], row[2])))


def _show_left_out(plan: "Plan") -> None:
    names: dict[str, list[str]] = {}
    top = plan.source if plan.source.is_dir() else plan.source.parent
    for left in plan.left_out:
        names.setdefault(left.reason, []).append(str(left.source.relative_to(top)))
    _section("Left out", ["What", "Why"], [[", ".join(some), why] for why, some in names.items()])


def _section(title: str, headers: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        say()
        table(headers, rows, title)


def _place(entry: "PlanEntry") -> str:
    if entry.job:
        return f"job, {entry.job.schedule}"
    resident = "USER.md" if entry.about_user else "MEMORY.md"
    return ("SOUL.md (offer)", resident, "skill", entry.note or "wiki", "bank")[entry.level]


def _origin(entry: "PlanEntry") -> str:
    return f"{entry.source.name}:{entry.line}" + (f", {entry.heading}" if entry.heading else "")


def _text(entry: "PlanEntry") -> str:
    return shorten(" ".join(entry.text.split()), _LONGEST_TEXT_SHOWN)


def _with_outcome(outcome: "EntryOutcome") -> dict[str, Any]:
    return {**asdict(outcome.entry), "outcome": outcome.status, "detail": outcome.detail}
