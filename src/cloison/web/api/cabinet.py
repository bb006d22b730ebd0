"""How full each profile is, and who reads and writes which bank."""

from cloison.admin import overview
from cloison.web.api.shapes import PAGE_SIZE, Limit, Offset, Shown, Slice, home_router
from cloison.web.callers import Owner

router = home_router("Whole home")


class Fill(Shown):
    used: int
    budget: int
    """Both in characters."""


class Drawers(Shown):
    identity: Fill
    memory: Fill
    user: Fill
    skills: int
    """Those that are active."""
    notes: int
    stores: int
    """Like `notes`, without those that are mounted."""
    proposals: int


class Wires(Shown):
    retain: str | None
    recall: list[str]
    borrows: list[str]
    """The profiles whose wiki or stores it mounts."""
    outside: int
    """How many folders it mounts from outside the home."""
    bridge: bool
    local_only: bool


class Compartment(Shown):
    profile: str
    wires: Wires | None
    drawers: Drawers | None
    problem: str | None
    """Why it has no drawers, and perhaps no wires."""


class BankUse(Shown):
    name: str
    writers: list[str]
    readers: list[str]
    episodes: int | None
    problem: str | None


class Cabinet(Shown):
    compartments: Slice[Compartment]
    banks: list[BankUse]
    """Those that these profiles read or write, and those that no profile writes."""


@router.get("/cabinet")
def read_cabinet(home: Owner, offset: Offset = 0, limit: Limit = PAGE_SIZE) -> Cabinet:
    names = Slice[str].of(home.profiles()[offset:], limit)
    shown = [
        Compartment.model_validate(overview.profile_overview(home, name)) for name in names.items
    ]
    return Cabinet(
        compartments=Slice[Compartment](items=shown, more=names.more),
        banks=list(map(BankUse.model_validate, overview.banks_of(home, names.items))),
    )
