from collections.abc import Sequence

import click

from cloison.admin.doctor import FixResult, examine, fix_findings
from cloison.admin.doctor.finding import Finding
from cloison.cli.common import Invocation, invoked, printable, say

_COLOURS = {"error": "red", "warning": "yellow", "advice": "blue"}


@click.command()
@click.option("--fix", is_flag=True, help="Make the mechanical moves first. Each can be undone.")
@click.option("--strict", is_flag=True, help="Exit with 1 if anything is found.")
@invoked
def doctor(run: Invocation, fix: bool, strict: bool) -> None:
    """Find what is misplaced or rotting, in one profile (-p) or in the whole home.

    With --fix, what was done goes to stderr, and what is left is listed.
    """
    profile = run.profile_if_chosen()
    for mended in fix_findings(run.home, profile) if fix else ():
        click.echo(printable(_receipt(mended)), err=True)
    findings = examine(run.home, profile)
    run.show(findings, lambda: _render(findings))
    if strict and findings:
        raise click.exceptions.Exit(1)


def _receipt(mended: FixResult) -> str:
    finding = mended.finding
    if not mended.done:
        return f"Not fixed: {_place(finding)}. {mended.outcome}"
    undo = "".join(f" To go back: `-p {finding.profile} undo {n}`." for n in mended.changes)
    return f"Fixed: {_place(finding)}. {mended.outcome}{undo}"


def _render(findings: Sequence[Finding]) -> None:
    for finding in findings:
        label = click.style(f"{finding.severity} [{finding.rule}]", fg=_COLOURS[finding.severity])
        click.echo(f"{printable(_place(finding))}: {label}")
        say(f"    {finding.message}\n    {finding.fix}")
    fixable = sum(finding.fixable for finding in findings)
    offer = f" `doctor --fix` can mend {fixable}." if fixable else ""
    say(f"\n{len(findings)} finding(s).{offer}" if findings else "Nothing is misplaced or rotting.")


def _place(finding: Finding) -> str:
    path = "the home" if finding.path == "." else finding.path
    return f"{path}:{finding.line}" if finding.line else path
