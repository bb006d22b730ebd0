from collections import Counter
from dataclasses import dataclass

from starlette.responses import Response

from cloison.errors import CloisonError, collected_warnings
from cloison.home import Home
from cloison.web.api import compare, context
from cloison.web.api.compare import Placement, Unplaced
from cloison.web.api.context import Assembled, ContextWanted
from cloison.web.api.shapes import Offset
from cloison.web.callers import Owner, Visit
from cloison.web.pages.frame import Page, page_router
from cloison.web.pages.overview import PROFILES_A_PAGE

router = page_router()


@dataclass(frozen=True)
class _Side:
    profile: str
    context: Assembled | None = None
    problem: str = ""
    warnings: tuple[str, ...] = ()


@router.get("/compare")
def compare_page(
    page: Page, home: Owner, message: str = "", place: bool = False, offset: Offset = 0
) -> Response:
    """Placing reads much of every profile, so it waits to be asked for."""
    names = home.profiles()[offset:] if message.strip() else []
    sides = [_side(home, name, message) for name in names[:PROFILES_A_PAGE]]
    texts = ({piece.text for piece in side.context.items} for side in sides if side.context)
    return page(
        "home/compare.html",
        message=message,
        sides=sides,
        holders=Counter(text for some in texts for text in some),
        placement=_placement(home, message) if sides and place else None,
        offset=offset,
        more=len(names) > PROFILES_A_PAGE,
        size=PROFILES_A_PAGE,
    )


def _side(home: Home, name: str, message: str) -> _Side:
    try:
        visit = Visit(home.profile(name))
        wanted = ContextWanted(message=message, max_tokens=None)
        with collected_warnings() as warnings:  # Above the page, they would name no profile.
            assembled = context.assemble_context(visit, wanted)
        return _Side(name, assembled, warnings=tuple(warnings))
    except CloisonError as error:
        return _Side(name, problem=str(error))


def _placement(home: Home, message: str) -> Placement | str:
    try:
        return compare.place_text(home, Unplaced(text=message))
    except CloisonError as error:
        return str(error)
