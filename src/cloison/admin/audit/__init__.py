"""The owner's own leak test: the wiring, a probe of a scratch copy, and facts that were copied."""

from collections.abc import Iterator
from dataclasses import dataclass

from cloison.admin.audit.copies import copies
from cloison.admin.audit.disk_leaks import disk_leaks
from cloison.admin.audit.leak_test import run_leak_test
from cloison.admin.audit.owned_paths import HomeScan
from cloison.admin.audit.report import Copy, Fault, Reach, reach_of
from cloison.errors import CloisonError
from cloison.home import Home
from cloison.storage.background import Progress

__all__ = ["Copy", "Fault", "Reach", "Report", "audit", "reach"]

_COMPARING = "looking for copied facts"


@dataclass(frozen=True)
class Report:
    passed: bool
    faults: list[Fault]
    copies: list[Copy]
    reach: Reach
    markers: int
    attempts: int
    controls: int
    """How many times a marker had to be seen, for the probe to count."""
    tools_off: dict[str, list[str]]
    """By profile. Such a tool is still called, and refuses."""


def reach(home: Home) -> Reach:
    """Who can read and write what, by wiring and by the links that are followed."""
    return reach_of(HomeScan(home))


def audit(home: Home, progress: Progress | None = None) -> Report:
    """Test the wall between all of a home's profiles.

    It writes nothing to the home or to what the home uses, and reaches no model or network.
    """
    scan = HomeScan(home)
    closed = list(_closed(scan))
    opened = [name for name in scan.configs if all(name != fault.profile for fault in closed)]
    tell = progress or (lambda _what, _done, _total: None)
    outcome = run_leak_test(scan, opened, tell)
    tell(_COMPARING, 0, 1)
    copied, unread = copies(scan, opened)
    tell(_COMPARING, 1, 1)
    holes = [*disk_leaks(scan), *_overgranted(home, opened), *outcome.faults]
    faults = list(dict.fromkeys([*closed, *holes, *unread]))
    return Report(
        not faults and not any(copy.leak for copy in copied),
        faults,
        copied,
        reach_of(scan),
        outcome.markers,
        outcome.attempts,
        outcome.controls,
        outcome.tools_off,
    )


def _overgranted(home: Home, profiles: list[str]) -> Iterator[Fault]:
    for name in profiles:
        if schemas := home.storage.excess_grants(name):
            message = f"PostgreSQL gives {name} more than its wiring does, in {', '.join(schemas)}."
            fix = "Revoke what was granted to PUBLIC there, or to a role that its own belongs to."
            yield Fault("grant", name, message, fix)


def _closed(scan: HomeScan) -> Iterator[Fault]:
    for name in scan.profiles:
        try:
            scan.home.profile(name)
            problem = scan.unreadable.get(name)
        except CloisonError as error:
            problem = str(error)
        if problem:
            message = f"{name} does not open, so nothing was tried from it. {problem}"
            yield Fault("closed", name, message, "Mend that, then audit again.")
