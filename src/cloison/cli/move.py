"""The command that moves an episode, a conversation or a note to another profile."""

import click

from cloison.cli.common import Invocation, invoked


@click.command()
@click.argument("name", metavar="ID")
@click.option("--to", metavar="PROFILE", required=True, help="The profile where it belongs.")
@click.option("--override", is_flag=True, help="Even against its mission, or out of local_only.")
@invoked
def move(run: Invocation, name: str, to: str, override: bool) -> None:
    """Move an episode, a conversation or a note to another profile, and leave nothing behind.

    ID is an episode's id, a conversation's id or "last", or a note's name.
    """
    moved = run.home.move(name, source=run.chosen_profile(), to=to, override=override)
    run.show(moved, str(moved))
