import click

from cloison.cli.common import Invocation, invoked, progress_bars


@click.command()
@invoked
def index(run: Invocation) -> None:
    """Finish pending indexing now. If it is interrupted, it goes on from where it was."""
    with progress_bars() as progress:
        indexed = run.profile.index(progress)
    state = "All is indexed" if indexed.complete else "Indexing is not finished"
    run.show(indexed, f"{state}: {indexed.embedded} new vectors.")
    if not indexed.complete:
        raise click.exceptions.Exit(1)
