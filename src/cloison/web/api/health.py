"""The doctor's findings, for one profile or the whole home."""

from datetime import datetime
from typing import Annotated, get_args

from pydantic import Field

from cloison.admin import doctor
from cloison.admin.doctor import FixResult, finding
from cloison.admin.doctor.finding import Finding, Severity
from cloison.home import Home
from cloison.storage.background import Runner
from cloison.web.api.shapes import PAGE_SIZE, Done, Given, Limit, Offset, Shown, Slice, home_router
from cloison.web.background import WHOLE_HOME, Status, latest, runner
from cloison.web.callers import Owner

SEVERITIES: tuple[Severity, ...] = get_args(Severity)

router = home_router("Health")

Checkups = Annotated[Runner[str, list[finding.Finding]], runner("checkup")]


class Checkup(Shown):
    status: Status
    counts: dict[Severity, int]
    fixable: int
    findings: Slice[Finding]
    """The gravest first."""


class FixWanted(Given):
    findings: list[str] | None = Field(None, min_length=1)
    """Their ids. By default, all that are fixable."""


class Fixed(Done):
    fixes: list[FixResult]


@router.get("/checkup")
def read_checkup(
    home: Owner,
    checkups: Checkups,
    profile: str | None = None,
    offset: Offset = 0,
    limit: Limit = PAGE_SIZE,
) -> Checkup:
    """The last one since the server started. With no `profile`, that of the whole home."""
    status, kept = latest(checkups, _key(home, profile))
    if profile is None and status.finished:
        kept = _with_later_findings(kept or [], status.finished, checkups)
    found = sorted(kept or (), key=lambda finding: SEVERITIES.index(finding.severity))
    shown = found[offset : offset + limit + 1]
    return Checkup(
        status=status,
        counts={grade: sum(f.severity == grade for f in found) for grade in SEVERITIES},
        fixable=sum(finding.fixable for finding in found),
        findings=Slice[Finding].of(shown, limit),
    )


@router.post("/checkup", status_code=202)
def start_checkup(home: Owner, checkups: Checkups, profile: str | None = None) -> Status:
    """Follow it with GET."""
    key = _key(home, profile)
    checkups.submit(key, lambda _: doctor.examine(home, profile))
    return latest(checkups, key)[0]


@router.post("/checkup/fix")
def fix_findings(
    home: Owner, checkups: Checkups, wanted: FixWanted, profile: str | None = None
) -> Fixed:
    """Make the mechanical moves, then start a new checkup. One that fails stops no other."""
    key = _key(home, profile)
    try:
        mended = doctor.fix_findings(home, profile, wanted.findings)
        gone = {one.finding.id for one in mended if one.done}
        for scope in {key, WHOLE_HOME}:
            checkups.revise(scope, lambda found: [f for f in found if f.id not in gone])
    finally:
        start_checkup(home, checkups, profile)
    said = [
        ("" if one.done else f"Not fixed: {one.finding.path}. ") + one.outcome for one in mended
    ]
    if len(mended) != 1:
        failures = (text for text, one in zip(said, mended, strict=True) if not one.done)
        said = [f"Fixed {len(gone)} of {len(mended)}.", *failures]
    return Fixed(receipt=" ".join(said), fixes=mended)


def _with_later_findings(
    kept: list[finding.Finding], checked: datetime, checkups: Checkups
) -> list[finding.Finding]:
    """Add what the checkups of single profiles have found since the whole home's."""
    later = (s for s in checkups.statuses().values() if s.finished and s.finished > checked)
    found = [*kept, *(each for status in later for each in status.result or ())]
    return list({each.id: each for each in found}.values())


def _key(home: Home, profile: str | None) -> str:
    return WHOLE_HOME if profile is None else home.configs.layout.require_profile(profile)
