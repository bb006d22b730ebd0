from datetime import datetime

import click

from cloison.cli.common import Invocation, invoked, say, text_or_stdin, warn
from cloison.cli.history import show_receipt
from cloison.ops import memory as memory_ops
from cloison.review_policy import AS_OWNER

_section_option = click.option("--section", help="The one that the fact is under, if two match.")
_user_option = click.option("--user", is_flag=True, help="In USER.md, not MEMORY.md.")


@click.group()
def memory() -> None:
    """Show and edit resident memory: the few facts that enter every conversation."""


@memory.command()
@click.option("--user", is_flag=True, help="Only USER.md.")
@invoked
def show(run: Invocation, user: bool) -> None:
    """Print MEMORY.md and USER.md, and how full they are."""
    resident = run.handles.memory
    texts = {file: file.text() for file in ([resident.user] if user else resident.files)}
    for file, text in texts.items():
        if len(text) > file.budget:
            warn(f"{file.name} is past its budget, so part of it is left out of the context.")

    def render() -> None:
        for file, text in texts.items():
            click.secho(f"{file.name}: {len(text):,} of {file.budget:,} characters", bold=True)
            say(f"\n{text.strip()}\n")

    data = [
        {"file": file.name, "characters": len(text), "budget": file.budget, "text": text}
        for file, text in texts.items()
    ]
    run.show(data, render)


@memory.command()
@click.argument("text")
@click.option("--section", "-s", help="The section to add it to. It is made if need be.")
@_user_option
@invoked
def add(run: Invocation, text: str, section: str | None, user: bool) -> None:
    """Add a fact. With neither --section nor --user, it goes to today's journal."""
    change = memory_ops.add(run.handles, AS_OWNER, text_or_stdin(text), section, user=user)
    if run.json or not (change and change.file.startswith("journal/")):
        show_receipt(run, change)
        return
    say(f"Saved in today's journal, {change.file} (change {change.id}), not in resident memory.")
    say(_what_folding_does(run))
    say("To put it straight into resident memory, add --section NAME, or --user for USER.md.")


def _what_folding_does(run: Invocation) -> str:
    if run.handles.agent.bridge:
        return "At the next upkeep or `fold`, a fact that it states is proposed for `review`."
    recorded = "becomes an episode, and " if run.handles.banks.writable else ""
    return (
        f"At the next upkeep or `fold`, the line {recorded}is made resident only if it plainly "
        "holds for every conversation."
    )


@memory.command()
@click.argument("old")
@click.argument("new")
@_section_option
@_user_option
@invoked
def replace(run: Invocation, old: str, new: str, section: str | None, user: bool) -> None:
    """Replace the whole fact that contains OLD with NEW."""
    change = memory_ops.replace(run.handles, AS_OWNER, old, new, user=user, section=section)
    show_receipt(run, change, diff=True)


@memory.command()
@click.argument("text")
@_section_option
@_user_option
@invoked
def remove(run: Invocation, text: str, section: str | None, user: bool) -> None:
    """Remove the fact that contains TEXT."""
    change = memory_ops.remove(run.handles, AS_OWNER, text, user=user, section=section)
    show_receipt(run, change, diff=True)


@memory.command()
@click.argument("text")
@click.option("--note", help="The note to move it to. Default: one named after its section.")
@_section_option
@_user_option
@invoked
def demote(run: Invocation, text: str, note: str | None, section: str | None, user: bool) -> None:
    """Move the fact that contains TEXT to the wiki, and leave a signpost."""
    path = memory_ops.demote(run.handles, AS_OWNER, text, note, user=user, section=section).path
    run.show({"path": path}, f"Moved to wiki/{path}. Resident memory points to it.")


@click.command()
@click.argument("day", required=False)
@invoked
def journal(run: Invocation, day: str | None) -> None:
    """Print the journal of DAY (YYYY-MM-DD), by default today's."""
    from cloison.language.dates import parse_moment

    moment = None if day is None else parse_moment(day)
    chosen = moment.date() if isinstance(moment, datetime) else moment
    file, text = run.handles.journal.file(chosen), run.handles.journal.read(chosen)
    run.show({"file": file, "text": text}, text.strip() or f"There is nothing in {file}.")
