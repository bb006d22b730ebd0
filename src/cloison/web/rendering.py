"""Templates, and the words and addresses that they share."""

from collections.abc import Mapping
from datetime import date, datetime
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse

from cloison.context.items import LEVEL_NAMES
from cloison.language.tokens import shorten
from cloison.language.validation import storable
from cloison.web import wording
from cloison.web.markdown import to_html

THEME_COOKIE = "cloison-theme"


def render(
    request: Request, template: str, values: Mapping[str, object], status: int = 200
) -> HTMLResponse:
    theme = request.cookies.get(THEME_COOKIE)
    common = {"request": request, "theme": theme if theme in ("light", "dark") else "system"}
    page = _templates.get_template(template).render({**common, **values})
    return HTMLResponse(storable(page), status)


def url(*parts: object, **query: object) -> str:
    """`url("p", "work", "notes", q=text)`. Each part is one segment, whatever it holds."""
    path = "/" + "/".join(quote(str(part), safe="", errors="replace") for part in parts)
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given, doseq=True, errors='replace')}" if given else path


@pass_context
def _with_code(context: Context, message: str) -> Markup:
    request = context.get("request")  # A macro that is imported without its context has none.
    profile, here = (
        (request.path_params.get("profile"), request.url.path) if request else (None, "")
    )
    return wording.with_code(message, profile, here)


def _day(moment: date) -> str:
    return f"{moment.day} {moment:%b} {moment.year}"


@pass_context
def _moment(context: Context, stored: datetime) -> str:
    """In the home's zone, which may have changed since."""
    moment = context["local"](stored)
    return f"{_day(moment)}, {moment:%H:%M}"


def _count(number: int, noun: str = "", plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or (noun and noun + 's')}".strip()


def _dollars(cost: float | None) -> str:
    if cost is None:
        return "cost unknown"
    return "free" if not cost else f"${cost:,.2f}" if cost >= 0.01 else "under $0.01"


_templates = Environment(
    loader=PackageLoader("cloison.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {"url": url, "level_names": LEVEL_NAMES, "wording": wording}
_templates.filters |= {
    "markdown": to_html,
    "with_code": _with_code,
    "day": _day,
    "moment": _moment,
    "counted": _count,
    "dollars": _dollars,
    "shorten": shorten,
}
