from starlette.responses import Response

from cloison.documents.document import MAX_FILE_BYTES, MB
from cloison.web.callers import Owner
from cloison.web.pages.frame import Page, page_router

router = page_router("/settings/backup")


@router.get("")
def backup(page: Page, _: Owner) -> Response:
    return page("settings/backup.html", largest=MAX_FILE_BYTES // MB)
