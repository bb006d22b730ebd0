"""Where a text belongs. What it brings into each profile is asked of that profile's /context."""

from cloison.language.validation import require_text
from cloison.web.api.shapes import Given, Shown, home_router
from cloison.web.callers import Owner

router = home_router("Whole home")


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
    from cloison.admin.placer import Placer, TextToPlace

    [found] = Placer(home).place([TextToPlace(require_text(given.text, "The text").strip())])
    return Placement.model_validate(found)
