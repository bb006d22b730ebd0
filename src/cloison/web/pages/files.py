from pathlib import PurePosixPath

from starlette.responses import Response

from cloison.documents.images import is_image
from cloison.errors import InputError
from cloison.ops.files import Workspace
from cloison.web.api import files
from cloison.web.api.shapes import Offset
from cloison.web.callers import Owning
from cloison.web.pages.frame import Page, page_router

router = page_router("/p/{profile}/files")


@router.get("")
def browse(page: Page, visit: Owning, folder: str = "", offset: Offset = 0) -> Response:
    items = files.list_files(visit, folder, offset)
    return page(
        "files/folder.html", items=items, offset=offset, trail=_trail(folder), is_image=is_image
    )


@router.get("/view")
def view(page: Page, visit: Owning, path: str) -> Response:
    path = path.removeprefix("workspace/")
    size = Workspace(visit.handles).file(path).stat().st_size
    suffix, preview, problem = PurePosixPath(path).suffix.lower(), None, None
    if not is_image(path):
        try:
            preview = files.preview_file(visit, path)
        except InputError as error:
            problem = str(error)
    return page(
        "files/file.html",
        trail=_trail(path),
        size=size,
        preview=preview,
        problem=problem,
        is_markdown=suffix == ".md",
    )


def _trail(path: str) -> list[PurePosixPath]:
    """From the top folder down to the path itself."""
    return [step for step in (*PurePosixPath(path).parents[::-1], PurePosixPath(path)) if step.name]
