"""What surrounds every page of the console: the profiles, their colours, and the sections."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Request
from starlette.responses import HTMLResponse

from cloison.home import Home
from cloison.language.markdown import Link
from cloison.web.callers import Owner
from cloison.web.rendering import render, url

_STARTER_COLOURS = {
    "common": "slate",
    "work": "blue",
    "homelab": "green",
    "personal": "rose",
    "education": "amber",
}
_OTHER_COLOURS = ("violet", "teal", "orange", "olive", "plum", "cyan", "red")


def page_router(prefix: str = "") -> APIRouter:
    return APIRouter(prefix=prefix, include_in_schema=False, default_response_class=HTMLResponse)


def colours(profiles: Sequence[str]) -> dict[str, str]:
    """A name has its own colour unless another has taken it. Past twelve, colours come again."""
    given = {name: _STARTER_COLOURS[name] for name in profiles if name in _STARTER_COLOURS}
    for name in (name for name in profiles if name not in _STARTER_COLOURS):
        first = sum(name.encode()) % len(_OTHER_COLOURS)
        wheel = (*_OTHER_COLOURS[first:], *_OTHER_COLOURS[:first])
        given[name] = next((c for c in wheel if c not in given.values()), wheel[0])
    return {name: given[name] for name in profiles}


@dataclass(frozen=True)
class Frame:
    request: Request
    home: Home

    def __call__(self, template: str, **values: object) -> HTMLResponse:
        """In a profile's template, `page(...)` and `api(...)` make addresses under that profile,
        and `markdown(follow)` leads links to its notes."""
        state, name = self.request.state, self.request.path_params.get("profile")
        shared = {
            "csrf": state.caller.csrf,
            "warnings": state.warnings,
            "colours": colours(self.home.profiles()),
            "profile": name,
            "local": self.home.clock.local,
        }
        if name:
            shared |= {
                "page": partial(url, "p", name),
                "api": partial(url, "api", "profiles", name),
                "follow": partial(_note_address, name),
                "waiting": len(self.home.profile(name).handles().changes.proposals()),
            }
        return render(self.request, template, shared | values)


def _note_address(profile: str, link: Link) -> str | None:
    return url("p", profile, "notes", "read", note=link.target) if link.target else None


def _frame(request: Request, home: Owner) -> Frame:
    return Frame(request, home)


Page = Annotated[Frame, Depends(_frame)]
"""Pages are the owner's alone."""
