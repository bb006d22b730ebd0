"""What an erasure would take: a page for a subject, and what a confirmation shows for the rest."""

from collections import defaultdict
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Header
from starlette.responses import Response

from cloison.learn.erasure.plan import WHY_CONSENT
from cloison.learn.erasure.wording import Wording
from cloison.ops import forget_about
from cloison.web.api import forget
from cloison.web.api.conversations import Opened
from cloison.web.api.forget import FoundCopies, Number
from cloison.web.callers import Owner, Owning
from cloison.web.pages.frame import Frame, Page, page_router

router = page_router("/p/{profile}/forget")

PrivateFields = Annotated[str, Header(alias="Cloison-Fields")]
"""A form's fields, in a header: an address stays in a browser's history and a proxy's log."""


@router.get("")
def subject_page(
    page: Page, home: Owner, visit: Owning, fields: PrivateFields = "", request: Number = None
) -> Response:
    about = dict(parse_qsl(fields)).get("about", "")
    if request and not about.strip():
        about = forget_about.subject_of(visit.handles, request)
    found = forget.list_mentions(home, visit, about, request) if about.strip() else None
    return page("forget/subject.html", found=found, asked=request)


@router.get("/episode/{episode}")
def episode_copies(page: Page, home: Owner, visit: Owning, episode: str) -> Response:
    return _copies(page, forget.list_copies(home, visit, episode))


@router.get("/conversation/{conversation}")
def conversation_copies(
    page: Page, visit: Owning, conversation: Opened, message: Number = None
) -> Response:
    return _copies(page, forget.list_what_was_recorded(visit, conversation, message))


def _copies(page: Frame, found: FoundCopies) -> Response:
    going = defaultdict[str, dict[str, None]](dict)
    for copy in found.copies:
        if not copy.consent and Wording.of(copy.text).terms:  # Not a line's date and source.
            going[copy.text][copy.where] = None
    return page(
        "forget/copies.html",
        going=going,
        optional=[copy for copy in found.copies if copy.consent],
        out_of_reach=found.out_of_reach,
        whys=WHY_CONSENT,
    )
