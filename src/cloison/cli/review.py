from collections.abc import Callable, Sequence

import click

from cloison.cli.common import Invocation, invoked, refusal, say
from cloison.cli.history import change_data
from cloison.cli.upgrade import hint
from cloison.errors import CloisonError
from cloison.ops import review as review_ops
from cloison.ops import upgrade
from cloison.ops.review import Proposal
from cloison.review_policy import AS_OWNER, FORGET_REQUEST
from cloison.storage.change import Change

_ORIGINS = {
    "conversation": "a conversation",
    "job": "a job",
    "untrusted": "untrusted text",
    "journal": "the journal",
    "owner": "a command of yours",
}
_numbers = click.argument("proposals", metavar="N...", type=int, nargs=-1, required=True)


@click.group(invoke_without_command=True)
@invoked
def review(run: Invocation) -> None:
    """List, accept or reject the changes that wait for the owner."""
    if click.get_current_context().invoked_subcommand is None:
        _list(run)


@review.command("list")
@invoked
def list_proposals(run: Invocation) -> None:
    """Show each proposal, with its origin and its diff."""
    _list(run)


@review.command()
@_numbers
@click.option("--yes", "-y", is_flag=True, help="For a request to forget: erase, and do not ask.")
@invoked
def accept(run: Invocation, proposals: Sequence[int], yes: bool) -> None:
    """Make proposed changes, which can be undone. A request to forget first lists what would go."""

    def one(number: int) -> tuple[object, str]:
        if run.handles.changes.proposal(number).file.startswith(FORGET_REQUEST):
            from cloison.cli.forget_about import answer_request

            return answer_request(run.home, run.profile, number, yes=yes)
        done = review_ops.accept(run.handles, AS_OWNER, number)
        if isinstance(done, Change):
            return change_data(done), f"Saved in {done.file} (change {done.number})."
        return done, f"Retained as {done.id}." if done else "Nothing to change."

    _each(run, proposals, one)


@review.command()
@_numbers
@invoked
def reject(run: Invocation, proposals: Sequence[int]) -> None:
    """Turn proposals down."""

    def one(number: int) -> tuple[object, str]:
        review_ops.reject(run.handles, AS_OWNER, number)
        return {"rejected": number}, f"Rejected proposal {number}."

    _each(run, proposals, one)


def _each(
    run: Invocation, numbers: Sequence[int], act: Callable[[int], tuple[object, str]]
) -> None:
    """One that is refused does not stop the others."""
    done, refused = [], []
    for number in dict.fromkeys(numbers):
        try:
            done.append(act(number))
        except CloisonError as error:
            refused.append(f"Proposal {number}: {error}" if len(numbers) > 1 else str(error))
    if done:
        run.show([data for data, _ in done], "\n".join(text for _, text in done))
    if refused:
        raise refusal("\n".join(refused))


def _list(run: Invocation) -> None:
    proposals = review_ops.waiting(run.handles)

    def render() -> None:
        for proposal in proposals:
            say(_shown(proposal))
        say("Decide with `review accept N...` or `review reject N...`.")
        if old := [proposal.id for proposal in proposals if proposal.author == upgrade.AUTHOR]:
            say(upgrade.notice(old))

    held = review_ops.held(run.handles)
    nothing = "No proposal waits for review." if held else "Nothing waits for review."
    run.show(proposals, render if proposals else nothing)
    if held:
        command = f"cloison -p {run.profile.name} bank list {held[0].bank} --withheld"
        told = (
            f"The mission holds back {len(held):,} passage(s) to move, keep or erase: `{command}`"
        )
        click.echo(told, err=run.json)
    hint(run)


def _shown(proposal: Proposal) -> str:
    lines = [
        f"{proposal.id}  {proposal.at:%Y-%m-%d %H:%M}  {proposal.target}",
        f"By {proposal.author}, from {_ORIGINS[proposal.origin]}: {proposal.reason}.",
        f"Why it waits: {proposal.waits_because}",
        *(f"Audit: {finding}" for finding in proposal.findings),
        f'Forget "{proposal.subject}"' if proposal.kind == "forget" else proposal.diff,
    ]
    return "\n".join(lines) + "\n"
