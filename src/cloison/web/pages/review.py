from starlette.responses import Response

from cloison.ops.review import held
from cloison.web.api import review
from cloison.web.api.shapes import Offset
from cloison.web.callers import Owner, Owning
from cloison.web.pages.frame import Page, page_router

PROPOSALS_A_PAGE = 20

router = page_router("/p/{profile}/review")


@router.get("")
def proposals_page(
    page: Page, home: Owner, visit: Owning, runs: review.Runs, offset: Offset = 0
) -> Response:
    proposals = review.list_proposals(visit, offset, PROPOSALS_A_PAGE)
    return page(
        "review/proposals.html",
        proposals=proposals,
        upgrade=review.read_upgrade(home, visit, runs),
        held=len(held(visit.handles)),
        offset=offset,
        size=PROPOSALS_A_PAGE,
    )
