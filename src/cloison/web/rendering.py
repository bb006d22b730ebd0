"""Templates, and the words and addresses that they share."""

import re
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

_NEXT_FILE = re.compile(r"\n(?=--- (.+)\n\+\+\+ \1\n@@)")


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
def _with_code(context: Context, message: str, about: str | None = None) -> Markup:
    """Its links lead into the profile that it is `about`, or else into the page's."""
    request = context.get("request")  # A macro that is imported without its context has none.
    profile, here = (
        (request.path_params.get("profile"), request.url.path) if request else (None, "")
    )
    return wording.with_code(message, about or profile, here)


def _by_file(diff: str) -> list[tuple[str, str]]:
    """The name and the part of each file that a diff covers. The first goes unnamed."""
    parts = ["", *_NEXT_FILE.split(diff)]
    return list(zip(parts[::2], parts[1::2], strict=True))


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
    "by_file": _by_file,
    "day": _day,
    "moment": _moment,
    "counted": _count,
    "dollars": _dollars,
    "shorten": shorten,
}
