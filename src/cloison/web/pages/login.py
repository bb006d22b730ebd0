"""The way in: the login link, the welcome page, and where they lead."""

from fastapi import Request
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from cloison.home import Home
from cloison.home.access import LOGIN_LIFE
from cloison.web.callers import Owner, Owning
from cloison.web.guard import cookie_name
from cloison.web.pages.frame import Page, page_router
from cloison.web.rendering import url

FIRST_PROFILE = "personal"
WELCOMED_COOKIE = "cloison-welcomed"
"""Set once the owner has chosen to go on with no default model."""
_SEE_OTHER = 303

router = page_router()


@router.get("/login")
def log_in(request: Request, key: str = "") -> RedirectResponse:
    home: Home = request.app.state.home
    onward = RedirectResponse("/", _SEE_OTHER)
    if home.access.is_login(request.cookies.get(cookie_name(home), "")):
        return onward
    if not (secret := home.access.log_in(key)):
        raise HTTPException(
            401,
            "This link is wrong, or more than a day old. `cloison serve --link` prints another.",
        )
    host, scheme = (request.headers.get(name, "") for name in ("host", "x-forwarded-proto"))
    onward.set_cookie(
        cookie_name(home),
        secret,
        max_age=int(LOGIN_LIFE.total_seconds()),
        httponly=True,
        secure=request.app.state.address.is_encrypted(host, scheme),
    )
    return onward


@router.get("/")
def arrive(request: Request, home: Owner) -> RedirectResponse:
    if not home.configs.home().model and WELCOMED_COOKIE not in request.cookies:
        return RedirectResponse(url("welcome"), _SEE_OTHER)
    is_there = FIRST_PROFILE in home.profiles()
    return RedirectResponse(url("p", FIRST_PROFILE) if is_there else url("cabinet"), _SEE_OTHER)


@router.get("/p/{profile}")
def enter(visit: Owning) -> RedirectResponse:
    return RedirectResponse(url("p", visit.profile.name, "chat"), _SEE_OTHER)


@router.get("/welcome")
def welcome(page: Page, home: Owner) -> Response:
    onward = url("p", FIRST_PROFILE, "chat") if FIRST_PROFILE in home.profiles() else url("cabinet")
    return page("welcome.html", onward=onward, first=FIRST_PROFILE, cookie=WELCOMED_COOKIE)
