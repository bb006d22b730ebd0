"""The whole home: how full each profile is, its wiring, and where a text belongs."""

from cloison.admin import overview
from cloison.admin.overview import BankUse, ProfileOverview
from cloison.language.validation import require_text
from cloison.web.api.shapes import PAGE_SIZE, Given, Limit, Offset, Shown, Slice, home_router
from cloison.web.callers import Owner

router = home_router("Whole home")


class Cabinet(Shown):
    compartments: Slice[ProfileOverview]
    banks: list[BankUse]
    """Those that these profiles read or write, and those that no profile writes."""


@router.get("/cabinet")
def read_cabinet(home: Owner, offset: Offset = 0, limit: Limit = PAGE_SIZE) -> Cabinet:
    """An overview of each profile of the home."""
    names = Slice[str].of(home.profiles()[offset:], limit)
    shown = [overview.profile_overview(home, name) for name in names.items]
    return Cabinet(
        compartments=Slice[ProfileOverview](items=shown, more=names.more),
        banks=overview.banks_of(home, names.items),
    )


class Unplaced(Given):
    text: str


class Placement(Shown):
    profile: str | None
    level: int
    sure: bool
    reason: str


@router.post("/place")
def place_text(home: Owner, given: Unplaced) -> Placement:
    """Nothing is stored, and no chat model is called."""
    from cloison.admin.choose_profile import Placer, TextToPlace

    [found] = Placer(home).place([TextToPlace(require_text(given.text, "The text").strip())])
    return Placement.model_validate(found)
