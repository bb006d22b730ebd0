from collections.abc import Sequence

import click

from cloison.cli.common import COUNT, Invocation, invoked, say, table
from cloison.errors import NotFoundError, choices
from cloison.storage.change_log import Change
from cloison.storage.history import Changes

_settings_option = click.option(
    "--settings", is_flag=True, help="The home's settings, not a profile's files."
)


@click.command()
@click.argument("file", required=False)
@click.option("-n", "limit", type=COUNT, default=20, show_default=True, help="How many.")
@click.option("--diff", is_flag=True, help="Show what each one changed.")
@_settings_option
@invoked
def history(run: Invocation, file: str | None, limit: int, diff: bool, settings: bool) -> None:
    """List the changes that cloison made to the profile's files, or to FILE, newest first."""
    changes = _changes(run, settings)
    found = changes.history(file, limit)
    if file is not None and not found and not changes.exists(file):
        changed = {change.file for change in changes.history()}
        raise NotFoundError(
            f"There is no file {file!r}, and no history of one. {choices(file, changed)}"
        )
    show_changes(run, found, diff=diff)


@click.command()
@click.argument("change", type=int, required=False)
@_settings_option
@invoked
def undo(run: Invocation, change: int | None, settings: bool) -> None:
    """Take back the last change, or the one numbered CHANGE. Later edits are kept."""
    undoer = run.home.settings if settings else run.profile.changes
    show_receipt(run, undoer.undo(change), diff=True)


def show_receipt(run: Invocation, change: Change | None, *, diff: bool = False) -> None:
    if change is None:
        run.show({"status": "unchanged"}, "Nothing to change: the file says so already.")
        return
    if change.status == "proposed":
        text = (
            f"Not saved: {change.file} has an owner. It waits for review as proposal {change.id}."
        )
    elif change.undoes:
        text = f"Undid change {change.undoes} in {change.file} (change {change.id})."
    else:
        text = f"Saved in {change.file} (change {change.id})."
    run.show(change_data(change), f"{text}\n{change.diff()}" if diff else text)


def show_changes(run: Invocation, changes: Sequence[Change], *, diff: bool) -> None:
    def row(change: Change) -> tuple[object, ...]:
        why = change.reason + (" (undone)" if change.status == "undone" else "")
        return change.id, f"{change.at:%Y-%m-%d %H:%M}", change.file, change.author, why

    def render() -> None:
        if not diff:
            table(("Change", "When", "File", "By", "Why"), map(row, changes))
            return
        for change in changes:
            say("{}  {}  {}  by {}: {}".format(*row(change)) + f"\n{change.diff()}\n")

    run.show([change_data(change) for change in changes], render if changes else "No changes yet.")


def change_data(change: Change) -> dict[str, object]:
    keys = ("id", "at", "file", "author", "reason", "status")
    return {**{key: getattr(change, key) for key in keys}, "diff": change.diff()}


def _changes(run: Invocation, settings: bool) -> Changes:
    return run.home.changes if settings else run.profile.changes
