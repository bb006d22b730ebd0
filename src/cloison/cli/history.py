from collections.abc import Sequence

import click

from cloison.cli.common import COUNT, Invocation, invoked, say, table
from cloison.errors import NotFoundError, choices
from cloison.review_policy import AS_OWNER
from cloison.storage.change import Change, Operation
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
    found = changes.operations(file, limit)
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
    """Take back the last change, or the one numbered CHANGE, in all the files that it touched.

    Later edits are kept.
    """
    from cloison.ops import review

    if settings:
        undone = run.home.settings.undo(change)
    else:
        undone = review.undo(run.handles, AS_OWNER, change)
    # It reverses the changes of an operation from the last to the first.
    number, files = undone.changes[-1].undoes, ", ".join(undone.files)
    said = f"Undid change {number} in {files} (change {undone.first.id})."
    run.show(change_data(undone), f"{said}\n{undone.diff()}")


def show_receipt(run: Invocation, change: Change | None, *, diff: bool = False) -> None:
    if change is None:
        run.show({"status": "unchanged"}, "Nothing to change: the file says so already.")
        return
    if change.status == "proposed":
        text = (
            f"Not saved: {change.file} has an owner. It waits for review as proposal {change.id}."
        )
    else:
        text = f"Saved in {change.file} (change {change.id})."
    run.show(change_data(change), f"{text}\n{change.diff()}" if diff else text)


def show_changes(run: Invocation, operations: Sequence[Operation], *, diff: bool) -> None:
    def row(operation: Operation) -> tuple[object, ...]:
        first, files = operation.first, ", ".join(operation.files)
        why = first.reason + (" (undone)" if operation.status == "undone" else "")
        why += " (interrupted)" * operation.interrupted
        return first.id, f"{first.at:%Y-%m-%d %H:%M}", files, first.author, why

    def render() -> None:
        if not diff:
            table(("Change", "When", "File", "By", "Why"), map(row, operations))
            return
        for operation in operations:
            say("{}  {}  {}  by {}: {}".format(*row(operation)) + f"\n{operation.diff()}\n")

    run.show(list(map(change_data, operations)), render if operations else "No changes yet.")


def change_data(done: Change | Operation) -> dict[str, object]:
    operation = done if isinstance(done, Operation) else Operation((done,))
    data = {key: getattr(operation.first, key) for key in ("id", "at", "file", "author", "reason")}
    data |= {"interrupted": True} if operation.interrupted else {}
    return data | {"status": operation.status, "files": operation.files, "diff": operation.diff()}


def _changes(run: Invocation, settings: bool) -> Changes:
    return run.home.changes if settings else run.handles.changes
