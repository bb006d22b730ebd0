from collections.abc import Sequence
from datetime import date
from itertools import groupby
from typing import Annotated

from pydantic import BeforeValidator
from starlette.responses import Response

from cloison.admin import strays
from cloison.web.api import episodes
from cloison.web.api.episodes import StoredEpisode
from cloison.web.api.shapes import Offset
from cloison.web.callers import Owning
from cloison.web.pages.frame import Page, page_router

BEST_SHOWN = 20

router = page_router("/p/{profile}/episodes")

_Day = Annotated[date | None, BeforeValidator(lambda written: written or None)]
"""A form sends its empty fields too."""


@router.get("")
def timeline(
    page: Page,
    visit: Owning,
    q: str = "",
    until: _Day = None,
    episode: str = "",
    withheld: bool = False,
    offset: Offset = 0,
) -> Response:
    clock, banks, more = visit.handles.clock, visit.handles.banks, False
    found: Sequence[StoredEpisode]
    if episode:
        found = [episodes.read_episode(visit, episode)]
    elif q.strip():
        found = episodes.recall_episodes(visit, q, BEST_SHOWN, until=until)
    else:
        listed = episodes.list_episodes(visit, until=until, withheld=withheld, offset=offset)
        found, more = listed.items, listed.more
    for shown in found:
        shown.at = clock.local(shown.at)
    ids = [shown.id for shown in found if shown.withheld]
    held = banks.writable.eraser.find(ids) if banks.writable and ids else []
    return page(
        "episodes.html",
        days=[(day, list(group)) for day, group in groupby(found, lambda e: e.at.date())],
        asked={"q": q.strip(), "until": until, "withheld": withheld, "episode": episode},
        own=banks.writable and banks.writable.name,
        read=[bank.name for bank in banks.readable],
        fitting=strays.destinations(page.home, visit.profile.name, held),
        offset=offset,
        more=more,
    )
