from pathlib import Path
from typing import Any

import click

from cloison.admin import banks
from cloison.cli.common import COUNT, Invocation, as_json, confirm, invoked, write_new_file
from cloison.cli.episodes import bare_id, describe, selection_options
from cloison.ops import episodes as episode_ops
from cloison.review_policy import AS_OWNER


@click.group()
def bank() -> None:
    """List, export, purge and remove whole banks."""


@bank.command("list")
@click.argument("name", required=False)
@click.option("-n", "limit", type=COUNT, help="Only the newest N.")
@click.option("--withheld", is_flag=True, help="Only those that the mission keeps out of recall.")
@selection_options
@invoked
def list_episodes(
    run: Invocation, name: str | None, limit: int | None, withheld: bool, **selection: Any
) -> None:
    """List the episodes of the profile's banks, or of the bank NAME, newest first."""
    selected = episode_ops.selection(run.handles.clock, **selection)
    records = run.profile.banks.timeline(name, selected, limit, withheld=withheld or None)
    shown = list(map(describe, records))
    if withheld and records:
        shown.append("Keep one with `bank release ID`, or erase it with `forget ID`.")
    run.show(records, "\n\n".join(shown) or "There are no such episodes.")


@bank.command()
@click.argument("name")
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True), default="-")
@invoked
def export(run: Invocation, name: str, file: Path) -> None:
    """Write all of the bank NAME as JSON Lines, oldest first, to FILE or to standard output."""
    records = run.profile.banks.timeline(name)[::-1]
    lines = "".join(f"{as_json(record)}\n" for record in records)
    if str(file) == "-":
        run.show(records, lambda: click.echo(lines, nl=False))
        return
    write_new_file(file, lines)
    run.show({"file": file, "episodes": len(records)}, f"Wrote {len(records)} episodes to {file}.")


@bank.command()
@click.argument("episode_id", metavar="ID", callback=bare_id)
@invoked
def release(run: Invocation, episode_id: str) -> None:
    """Let an episode be recalled although the mission withheld it."""
    episode_ops.release(run.handles, AS_OWNER, episode_id)
    run.show({"released": episode_id}, f"{episode_id} can now be recalled.")


@bank.command()
@click.argument("name")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@invoked
def purge(run: Invocation, name: str, yes: bool) -> None:
    """Erase every episode of NAME, the bank that the profile retains into.

    Its conversations so far stay, and no model can search them any more.
    """
    run.profile.banks.writer(name)
    confirm(f"Erase every episode of bank {name!r} for good?", yes=yes)
    banks.ensure_database(run.home, name)
    erased = episode_ops.purge(run.handles, AS_OWNER)
    run.show({"bank": name, "erased": erased}, f"Erased {erased} episodes from bank {name}.")


@bank.command()
@click.argument("name")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@invoked
def remove(run: Invocation, name: str, yes: bool) -> None:
    """Erase a bank that no profile retains into, and unwire those that read it."""
    run.home.configs.layout.require_bank(name)
    confirm(f"Erase the bank {name!r} for good?", yes=yes)
    run.home.remove_bank(name)
    run.show({"removed": name}, f"Erased the bank {name}.")
