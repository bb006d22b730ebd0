"""PDF files with a text layer, cited by the page number that a viewer shows."""

import re
from collections.abc import Iterator

from cloison.documents.blocks import to_pieces
from cloison.documents.document import Document, Source
from cloison.documents.pdf.layout import Layout
from cloison.documents.pdf.margins import without_running_lines
from cloison.documents.pdf.pages import Contents, extract
from cloison.documents.wording import spans

_LEFT_BY_A_PROGRAM = re.compile(r"(?i)untitled|sans titre|microsoft \w+ - .*|.*\.\w{3,4}")


def read(source: Source) -> Document:
    contents = extract(source)
    pages = list(without_running_lines(contents.pages))
    layout = Layout(pages, contents.outline)
    blocks = [block for page in source.paced(pages) for block in layout.blocks(page)]
    title = "" if _LEFT_BY_A_PROGRAM.fullmatch(contents.title) else contents.title
    return Document(title, to_pieces(blocks, source), list(_problems(contents)))


def _problems(contents: Contents) -> Iterator[str]:
    if scans := [page.number for page in contents.pages if page.is_unreadable]:
        yield (
            f"Scanned text or pictures fill {spans('page', scans)}, and were not read. To have "
            "them read, run the file through OCR (ocrmypdf, for one), then add it again."
        )
    if damaged := [page.number for page in contents.pages if page.is_damaged]:
        yield f"The file is damaged at {spans('page', damaged)}. Get a new copy of it."
    if contents.attachments:
        yield "The files attached to this PDF were not read. Save them apart, and add them too."
