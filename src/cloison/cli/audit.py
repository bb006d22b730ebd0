from collections.abc import Sequence
from itertools import chain

import click

from cloison.admin import audit as auditing
from cloison.admin.audit import Copy, Reach, Report
from cloison.cli.common import Invocation, invoked, progress_bars, say, table

_COPIES_SHOWN = 20
_PLACES_SHOWN = 6


@click.command()
@invoked
def audit(run: Invocation) -> None:
    """Show who can read and write what, then test the wall with markers on a scratch copy.

    It covers the whole home and changes nothing in it. It exits with 1 on a leak, or if a part of
    the wall could not be tested.
    """
    with progress_bars() as progress:
        report = auditing.audit(run.home, progress)
    run.show(report, lambda: _render(report))
    if not report.passed:
        raise click.exceptions.Exit(1)


def _render(report: Report) -> None:
    _show_reach(report.reach)
    _show_copies(report.copies)
    _section("Faults", [f"{f.kind}: {f.message}\n    {f.fix}" for f in report.faults])
    say(
        f"\n{report.markers:,} markers were planted, and {report.attempts:,} attempts made, "
        f"with {report.controls:,} controls."
    )
    if idle := [name for name, off in report.tools_off.items() if "run" in off]:
        say(f"No command was run from {', '.join(idle)}: no sandbox works here, so they are off.")
    if report.passed:
        click.secho("Passed: nothing crossed the wall but by its wiring.", fg="green")
    else:
        copied = sum(copy.leak for copy in report.copies)
        click.secho(f"Failed: {len(report.faults)} fault(s), {copied} copied fact(s).", fg="red")


def _show_reach(reach: Reach) -> None:
    rows = (
        (str(place), ", ".join(place.readers), ", ".join(place.writers), place.detail)
        for place in reach.places
    )
    table(("Place", "Read by", "Written by", ""), rows, "Who can read and write what")
    indirect = (flow for flow in reach.flows if len(flow.places) > 1)
    steps = (chain(*zip(f.profiles, f.places, strict=False), f.profiles[-1:]) for f in indirect)
    _section("Indirect paths", [" -> ".join(path) for path in steps])
    _section(
        "Bridges",
        [
            f"{b.profile} reads {', '.join(b.reads)} and writes {', '.join(b.writes)}. Its "
            f"model's writes {'wait' if b.reviewed else 'do not wait'} for review."
            for b in reach.bridges
        ],
    )
    _section("Ways in", [f"{way.profile}, {way.kind}: {way.detail}." for way in reach.entrances])
    _section(
        "Ways out",
        [
            f"{way.profile}, {way.kind}: {way.detail}."
            + (f" What {', '.join(way.carries)} hold(s) can go there too." if way.carries else "")
            for way in reach.exits
        ],
    )


def _show_copies(copies: Sequence[Copy]) -> None:
    lines = []
    for copy in copies[:_COPIES_SHOWN]:
        spots = [f"{s.path}:{s.line}" if s.line else s.path for s in copy.places[:_PLACES_SHOWN]]
        verdict = "leak" if copy.leak else "within the wiring"
        lines.append("\n    ".join([f'{verdict}: "{copy.text}"', *spots]))
    if more := len(copies[_COPIES_SHOWN:]):
        lines.append(f"And {more:,} more, which --json lists.")
    _section("Facts held by more than one profile", lines)


def _section(title: str, lines: Sequence[str]) -> None:
    click.secho(f"\n{title}", bold=True)
    for line in lines or ["None."]:
        say(f"  {line}")
