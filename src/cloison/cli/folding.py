import click

from cloison.cli.changes import change_data, show_receipt
from cloison.cli.common import Invocation, invoked, refusal, say, table, warn
from cloison.cli.episodes import bare_id
from cloison.language.secrets import redact
from cloison.review_policy import AS_OWNER
from cloison.storage.change_log import Change


@click.command()
@invoked
def fold(run: Invocation) -> None:
    """Learn now from the lines that you wrote in the journal. The journal stays as it is."""
    from cloison.learn import folding

    folded = folding.fold(run.handles)
    for warning in folded.learned.warnings:
        warn(warning)

    def render() -> None:
        if changes := [*folded.applied, *folded.proposed]:
            table(("Change", "File", "Line", "State"), map(_row, changes))
        say(
            f"New lines: {folded.considered}. Episodes recorded: {len(folded.learned.episodes)}. "
            f"Changes to resident memory: {len(folded.applied)}, which `undo N` takes back. "
            f"Waiting for `review`: {len(folded.proposed)}."
            if folded.considered
            else "The journal has nothing new."
        )

    data = {
        "considered": folded.considered,
        "episodes": folded.learned.episodes,
        "applied": list(map(change_data, folded.applied)),
        "proposed": list(map(change_data, folded.proposed)),
        "problems": folded.problems,
    }
    run.show(data, render)
    if folded.problems:
        raise refusal("\n".join(folded.problems))


@click.command()
@click.argument("episode_id", metavar="[ID]", required=False, callback=bare_id)
@click.option("--note", help="The note to write it in. Default: that of its subject.")
@invoked
def promote(run: Invocation, episode_id: str | None, note: str | None) -> None:
    """Write a lasting episode into the wiki. With no ID, list those that are ripe for it."""
    from cloison.ops import promote as promote_ops

    if episode_id is None:
        if note:
            raise refusal("--note needs an episode. Give its ID too.")
        ripe = promote_ops.ripe(run.handles)
        rows = [(episode.id, episode.text, episode.reason) for episode in ripe]
        listed = lambda: table(("Episode", "Text", "Why"), rows)  # noqa: E731
        run.show(ripe, listed if ripe else "No episode is ripe for the wiki.")
        return
    done = promote_ops.promote(run.handles, AS_OWNER, episode_id, note)
    if done.change and done.change.status == "proposed":
        show_receipt(run, done.change)
        return
    state = f"is now in wiki/{done.path}" if done.change else f"was in wiki/{done.path} already"
    data = {"id": done.id, "path": done.path, "change": done.change and done.change.id}
    run.show(data, f"Episode {done.id} {state}. The bank keeps it, with a link.")


def _row(change: Change) -> tuple[object, ...]:
    gone, added = change.lines()
    line = redact(added[-1].removeprefix("- ")) if added else f"(removed) {redact(gone[-1])}"
    return change.id, change.file, line, "waits" if change.status == "proposed" else "made"
