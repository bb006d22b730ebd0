from starlette.responses import Response

from cloison.web.api import health, review
from cloison.web.api.health import Checkups
from cloison.web.api.review import Lessons
from cloison.web.api.shapes import Offset
from cloison.web.callers import Owner, Owning
from cloison.web.pages import fix_links
from cloison.web.pages.frame import Page, page_router

router = page_router()


@router.get("/p/{profile}/review/health")
def health_page(
    page: Page, home: Owner, visit: Owning, checkups: Checkups, lessons: Lessons, offset: Offset = 0
) -> Response:
    return page(
        "review/health.html",
        checkup=health.read_checkup(home, checkups, visit.profile.name, offset),
        learning=review.read_learning(visit, lessons),
        mending=fix_links,
        offset=offset,
    )


@router.get("/cabinet/health")
def home_health_page(page: Page, home: Owner, checkups: Checkups, offset: Offset = 0) -> Response:
    checkup = health.read_checkup(home, checkups, None, offset)
    return page("home/health.html", checkup=checkup, mending=fix_links, offset=offset)
