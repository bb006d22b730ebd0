from contextlib import suppress
from dataclasses import asdict, dataclass, field

import click

from cloison.admin.upgrade import UpgradeOffer, offer_for
from cloison.cli.common import Invocation, confirm, invoked, progress_bars, refusal, say, yes_option
from cloison.errors import CloisonError, InputError
from cloison.ops import upgrade as upgrade_ops


@dataclass
class _Report:
    profile: str
    conversations: UpgradeOffer | None = None
    embedded: int = 0
    removals: list[int] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


@click.command()
@click.option("--conversations", is_flag=True, help="Make the profile's past ones recallable.")
@click.option("--decline", is_flag=True, help="Stop the reminders of that offer.")
@yes_option
@invoked
def upgrade(run: Invocation, conversations: bool, decline: bool, yes: bool) -> None:
    """Bring a home of the first release up to date: every profile, or the one that is chosen.

    It finishes the change of embedder, proposes to remove what the old folding should not have
    written, and shows what else is offered. It removes nothing, and records no conversation
    without --conversations.
    """
    if conversations and decline:
        raise InputError("--conversations takes the offer, and --decline turns it down. Give one.")
    if conversations:
        _make_recallable(run, yes)
        return
    names = [name] if (name := run.profile_if_chosen()) else run.home.profiles()
    if name:
        run.home.profile(name)  # A wrong name is a refusal, and no line of a report.
    if decline:
        _decline(run, names)
        return
    reports = [_upgraded(run, name) for name in names]
    run.show(reports, "\n\n".join(map(_shown, reports)) or "This home has no profile.")
    if errors := [f"{report.profile}: {error}" for report in reports for error in report.errors]:
        raise refusal("\n".join(errors))


def hint(run: Invocation) -> None:
    """One line on stderr, while the offer stands."""
    with suppress(CloisonError):  # Damaged conversations are no reason for `review` to fail.
        if upgrade_ops.stands(run.handles):
            command = f"cloison -p {run.profile.name} upgrade"
            told = f"Past conversations can be made recallable: see `{command}`."
            click.echo(f"{told} Add --decline to end this hint.", err=True)


def _upgraded(run: Invocation, name: str) -> _Report:
    """One profile's failure does not stop the others."""
    report = _Report(name)
    try:
        handles = run.home.profile(name).handles()
        report.conversations = offer_for(run.home, name)
        if (bank := handles.banks.writable) and bank.indexer:
            with progress_bars() as progress:
                label = f"bank {bank.name}"
                report.embedded = bank.indexer.finish_changeover(lambda *n: progress(label, *n))
        report.removals = upgrade_ops.propose(handles)
    except CloisonError as error:
        report.errors.append(str(error))
    return report


def _shown(report: _Report) -> str:
    name, found, lines = report.profile, report.conversations, []
    if report.embedded:
        lines.append(f"{report.embedded:,} episode(s) now have vectors from the current embedder.")
    if report.removals:
        lines.append(upgrade_ops.notice(report.removals, name))
    if found and found.exchanges:
        lines.append(found.notice)
    if found and found.offered:
        opening = "You declined. To do it after all" if found.declined else "To do it"
        lines.append(f"{opening}: `cloison -p {name} upgrade --conversations`.")
    if report.errors:
        lines.append("Not finished: see the error below.")
    return "\n  ".join([f"{name}:", *lines]) if lines else f"{name}: up to date."


def _decline(run: Invocation, names: list[str]) -> None:
    declined = [name for name in names if offer_for(run.home, name).offered]
    for name in declined:
        upgrade_ops.decline(run.home.profile(name).handles())
    told = f"Declined for {', '.join(declined)}. `upgrade --conversations` can still do it."
    run.show({"declined": declined}, told if declined else "There is no offer to decline.")


def _make_recallable(run: Invocation, yes: bool) -> None:
    from cloison.ops.upgrade import Recalled, make_recallable

    found, done = offer_for(run.home, run.profile.name), Recalled()
    if found.exchanges and not found.offered:
        raise InputError(found.notice)
    if found.offered:
        click.echo(found.notice, err=True)
        confirm("Make them recallable?", yes=yes)
        with progress_bars() as progress:
            done = make_recallable(run.handles, progress)
    data = {"profile": run.profile.name, "bank": found.bank, "readers": found.readers}
    run.show(data | asdict(done), lambda: say(done.summary() if found.offered else found.notice))
