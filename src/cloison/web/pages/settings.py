"""The home's settings. No page needs a profile to open, so that a broken one can be mended."""

from zoneinfo import available_timezones

from starlette.responses import Response

from cloison.documents.document import MAX_FILE_BYTES, MB
from cloison.home.settings import HOME_FILE
from cloison.web.api import access, profiles, settings
from cloison.web.api.shapes import Offset
from cloison.web.callers import Owner
from cloison.web.pages.frame import Page, page_router

CHANGES_A_PAGE = 20

router = page_router("/settings")


@router.get("")
def general(page: Page, home: Owner, offset: Offset = 0) -> Response:
    shown = settings.read_settings(home)
    return page(
        "settings/general.html",
        settings=shown,
        profiles=profiles.list_profiles(home, offset),
        offset=offset,
        zones=sorted({shown.timezone, "UTC", *(z for z in available_timezones() if "/" in z)}),
    )


@router.get("/model")
def default_model(page: Page, home: Owner) -> Response:
    version = home.settings.read(HOME_FILE).version
    return page("settings/model.html", version=version, model=settings.read_settings(home).model)


@router.get("/tokens")
def tokens_page(page: Page, home: Owner, offset: Offset = 0) -> Response:
    return page("settings/tokens.html", tokens=access.list_tokens(home, offset), offset=offset)


@router.get("/history")
def settings_history(page: Page, home: Owner, offset: Offset = 0) -> Response:
    changes = settings.list_settings_changes(home, None, offset, CHANGES_A_PAGE)
    return page(
        "settings/history.html",
        changes=changes,
        files=home.settings.files(),
        offset=offset,
        size=CHANGES_A_PAGE,
    )


@router.get("/edit")
def settings_editor(page: Page, home: Owner, file: str) -> Response:
    return page("settings/editor.html", file=file, text=settings.read_settings_file(home, file))


@router.get("/backup")
def backup(page: Page, _: Owner) -> Response:
    return page("settings/backup.html", largest=MAX_FILE_BYTES // MB)
