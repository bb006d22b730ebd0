"""Who can reach what, and the leak test."""

from typing import Annotated

from cloison.admin import audit
from cloison.admin.audit.report import Copy, Fault, Reach
from cloison.storage.background import Runner
from cloison.web.api.shapes import PAGE_SIZE, Limit, Offset, Shown, Slice, home_router
from cloison.web.background import WHOLE_HOME, Status, latest, runner
from cloison.web.callers import Owner

router = home_router("Audit")

Audits = Annotated[Runner[str, audit.Report], runner("audit")]


class AuditResult(Shown):
    passed: bool
    faults: list[Fault]
    leaking_copies: int
    copies: Slice[Copy]
    """The leaks first."""
    markers: int
    attempts: int
    controls: int
    tools_off: dict[str, list[str]]


class LeakTest(Shown):
    status: Status
    verdict: AuditResult | None


@router.get("/reach")
def read_reach(home: Owner) -> Reach:
    """Who can read and write what, by wiring and by the links that are followed."""
    return audit.reach(home)


@router.get("/audit")
def read_audit(_: Owner, audits: Audits, offset: Offset = 0, limit: Limit = PAGE_SIZE) -> LeakTest:
    """The last leak test since the server started."""
    status, report = latest(audits)
    return LeakTest(status=status, verdict=_verdict(report, offset, limit) if report else None)


@router.post("/audit", status_code=202)
def start_audit(home: Owner, audits: Audits) -> Status:
    """The last verdict is dropped, unless a test is running already. Follow it with GET."""
    with audits.lock:
        if not audits.status(WHOLE_HOME).running:
            audits.cancel(WHOLE_HOME)
            audits.submit(WHOLE_HOME, lambda progress: audit.audit(home, progress))
    return latest(audits)[0]


def _verdict(report: audit.Report, offset: int, limit: int) -> AuditResult:
    copies = sorted(report.copies, key=lambda copy: not copy.leak)[offset : offset + limit + 1]
    return AuditResult(
        passed=report.passed,
        faults=report.faults,
        leaking_copies=sum(copy.leak for copy in report.copies),
        copies=Slice[Copy].of(copies, limit),
        markers=report.markers,
        attempts=report.attempts,
        controls=report.controls,
        tools_off=report.tools_off,
    )
