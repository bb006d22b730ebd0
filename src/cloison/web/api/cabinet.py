"""How full each profile is, and who reads and writes which bank."""

from cloison.admin import overview
from cloison.admin.overview import BankUse, ProfileOverview
from cloison.web.api.shapes import PAGE_SIZE, Limit, Offset, Shown, Slice, home_router
from cloison.web.callers import Owner

router = home_router("Whole home")


class Cabinet(Shown):
    compartments: Slice[ProfileOverview]
    banks: list[BankUse]
    """Those that these profiles read or write, and those that no profile writes."""


@router.get("/cabinet")
def read_cabinet(home: Owner, offset: Offset = 0, limit: Limit = PAGE_SIZE) -> Cabinet:
    names = Slice[str].of(home.profiles()[offset:], limit)
    shown = [overview.profile_overview(home, name) for name in names.items]
    return Cabinet(
        compartments=Slice[ProfileOverview](items=shown, more=names.more),
        banks=overview.banks_of(home, names.items),
    )
