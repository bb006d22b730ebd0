"""Who can reach what, and the leak test."""

from typing import Annotated

from cloison.admin import audit
from cloison.admin.audit.report import FaultKind
from cloison.storage.background import Runner
from cloison.web.api.shapes import PAGE_SIZE, Limit, Offset, Shown, Slice, home_router
from cloison.web.background import WHOLE_HOME, Status, latest, runner
from cloison.web.callers import Owner

router = home_router("Audit")

Audits = Annotated[Runner[str, audit.Report], runner("audit")]


class Place(Shown):
    kind: str
    """`files`, `bank`, `wiki`, `store` or `outside`."""
    name: str
    readers: list[str]
    writers: list[str]
    detail: str


class Flow(Shown):
    profiles: list[str]
    """From the writer to the last reader. With more than two, the way is indirect."""
    places: list[str]


class Bridge(Shown):
    profile: str
    reviewed: bool
    """Whether its model's writes wait for review."""


class Entrance(Shown):
    profile: str
    kind: str
    """`route`, `token` or `connection`."""
    detail: str


class Exit(Shown):
    profile: str
    kind: str
    """`model`, `embedder`, `fetch`, `network`, `env` or `unsandboxed`."""
    detail: str
    carries: list[str]
    """The other profiles whose knowledge can get there."""


class Reach(Shown):
    profiles: list[str]
    places: list[Place]
    flows: list[Flow]
    bridges: list[Bridge]
    entrances: list[Entrance]
    exits: list[Exit]
    unreadable: dict[str, str]


class Fault(Shown):
    kind: FaultKind
    profile: str | None
    message: str
    fix: str


class Spot(Shown):
    profile: str | None
    path: str
    line: int | None


class CopiedFact(Shown):
    text: str
    places: list[Spot]
    leak: bool
    """False if the wiring lets all who hold it read it anyway."""


class Verdict(Shown):
    passed: bool
    faults: list[Fault]
    leaking_copies: int
    copies: Slice[CopiedFact]
    """The leaks first."""
    markers: int
    attempts: int
    controls: int
    tools_off: dict[str, list[str]]


class LeakTest(Shown):
    status: Status
    verdict: Verdict | None


@router.get("/reach")
def read_reach(home: Owner) -> Reach:
    """Who can read and write what, by wiring and by the links that are followed."""
    return Reach.model_validate(audit.reach(home))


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


def _verdict(report: audit.Report, offset: int, limit: int) -> Verdict:
    copies = sorted(report.copies, key=lambda copy: not copy.leak)[offset : offset + limit + 1]
    return Verdict(
        passed=report.passed,
        faults=list(map(Fault.model_validate, report.faults)),
        leaking_copies=sum(copy.leak for copy in report.copies),
        copies=Slice[CopiedFact].of(list(map(CopiedFact.model_validate, copies)), limit),
        markers=report.markers,
        attempts=report.attempts,
        controls=report.controls,
        tools_off=report.tools_off,
    )
