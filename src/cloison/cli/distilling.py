import asyncio
from dataclasses import asdict

import click

from cloison.cli.changes import change_data
from cloison.cli.common import Invocation, invoked, refusal, say, warn
from cloison.cli.replies import cost
from cloison.cli.upgrade import hint
from cloison.conversations.messages import Usage
from cloison.learn import distilling
from cloison.learn.exchange import Learned


@click.command()
@invoked
def distill(run: Invocation) -> None:
    """Learn now from the turns that wait, and have the chat model read them."""
    done = asyncio.run(distilling.distill(run.handles))
    left = distilling.backlog(run.handles)
    for warning in done.warnings:
        warn(warning)
    data = asdict(done) | {"beliefs": list(map(change_data, done.beliefs)), "backlog": left}
    data["receipts"] = list(map(str, done.receipts))
    run.show(data, lambda: _render(done, left.usage))
    hint(run)
    if done.errors:
        raise refusal(f"{left.turns} turn(s) stay queued. {' '.join(done.errors)}")


def _render(done: Learned, so_far: Usage) -> None:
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
