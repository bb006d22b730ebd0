from datetime import date
from itertools import groupby
from typing import Literal

from starlette.responses import Response

from cloison.web.api import memory
from cloison.web.api.memory import FileName
from cloison.web.api.shapes import Offset
from cloison.web.callers import Owning
from cloison.web.files import download
from cloison.web.pages.frame import Page, page_router

CHANGES_A_PAGE = 20

router = page_router("/p/{profile}/memory")


@router.get("")
def resident(
    page: Page,
    visit: Owning,
    file: FileName = "MEMORY.md",
    view: Literal["outline", "read", "raw", "edit"] = "outline",
) -> Response:
    shown = memory.read_memory(visit, file)
    sections = [(title, list(facts)) for title, facts in groupby(shown.facts, lambda f: f.section)]
    return page("memory/resident.html", memory=shown, sections=sections, view=view)


@router.get("/download")
def download_memory(visit: Owning, file: FileName) -> Response:
    return download(memory.read_memory(visit, file).text.encode(), file)


@router.get("/journal")
def journal(page: Page, visit: Owning, day: date | None = None, offset: Offset = 0) -> Response:
    days, today = (
        memory.list_journal_days(visit, offset),
        visit.handles.clock.now().date(),
    )
    shown = memory.read_journal(visit, day or next(iter(days.items), today))
    body = shown.text.removeprefix(f"# {shown.day}\n")
    return page("memory/journal.html", days=days, offset=offset, day=shown.day, text=body)


@router.get("/journal/edit")
def journal_editor(page: Page, visit: Owning, day: date) -> Response:
    return page("memory/journal_editor.html", day=day, document=memory.read_journal(visit, day))


@router.get("/history")
def history(page: Page, visit: Owning, offset: Offset = 0) -> Response:
    changes = memory.list_changes(visit, None, offset, CHANGES_A_PAGE)
    return page("memory/history.html", changes=changes, offset=offset, size=CHANGES_A_PAGE)
