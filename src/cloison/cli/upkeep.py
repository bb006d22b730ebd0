"""The commands that do now what upkeep would: distill, fold, promote and index."""

import asyncio
from dataclasses import asdict

import click

from cloison.cli.common import Invocation, invoked, progress_bars, refusal, say, table, warn
from cloison.cli.episodes import bare_id
from cloison.cli.history import change_data, show_receipt
from cloison.cli.replies import cost
from cloison.cli.upgrade import hint
from cloison.conversations.messages import Usage
from cloison.language.secrets import redact
from cloison.learn import catch_up
from cloison.learn.exchange import LearningReport
from cloison.review_policy import AS_OWNER
from cloison.storage.change import Change


@click.command()
@invoked
def distill(run: Invocation) -> None:
    """Learn now from the turns that wait, and have the chat model read them."""
    done = asyncio.run(catch_up.distill(run.handles))
    left = catch_up.backlog(run.handles)
    for warning in done.warnings:
        warn(warning)
    data = asdict(done) | {"beliefs": list(map(change_data, done.beliefs)), "backlog": left}
    data["receipts"] = list(map(str, done.receipts))
    run.show(data, lambda: _render(done, left.usage))
    hint(run)
    if done.errors:
        raise refusal(f"{left.turns} turn(s) stay queued. {' '.join(done.errors)}")


def _render(done: LearningReport, so_far: Usage) -> None:
    if done.turns or not done.errors:
        say(done.summary())
    for line in (*done.journal, *done.receipts):
        say(f"+ {line}")
    for rejected in done.rejected:
        say(f"- {rejected.text}\n  {rejected.reason}")
    if done.usage.requests:
        say(f"This run: {_spent(done.usage)}. All learning so far: {_spent(so_far)}.")


def _spent(usage: Usage) -> str:
    tokens = usage.input_tokens + usage.output_tokens
    return f"{usage.requests} request(s), {tokens:,} tokens, cost {cost(usage)}"


@click.command()
@invoked
def fold(run: Invocation) -> None:
    """Learn now from the lines that you wrote in the journal. The journal stays as it is."""
    from cloison.learn import from_journal

    folded = from_journal.fold(run.handles)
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
