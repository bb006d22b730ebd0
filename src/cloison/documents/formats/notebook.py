"""Jupyter notebooks: the text, the code and the outputs of each cell."""

import json
import re
from collections.abc import Iterator
from typing import Any

from cloison.documents.blocks import Block, PageStart, Paragraph, first_title, to_pieces
from cloison.documents.document import Document, InputFile, spans
from cloison.documents.formats import html, markdown

_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_INLINE_DATA = re.compile(r"data:[\w/+.-]+;base64,[\w+/=]+")


def read(source: InputFile) -> Document:
    notebook = json.loads(source.text())
    cells = notebook.get("cells")
    if cells is None:  # before 2015
        cells = [cell for sheet in notebook["worksheets"] for cell in sheet["cells"]]
    blocks: list[Block] = []
    pictures = []
    for number, cell in enumerate(source.paced(cells), 1):
        text = _joined(cell.get("source") or cell.get("input", ""))
        blocks.append(PageStart(f"cell {number}"))
        if cell["cell_type"] == "markdown":
            blocks += markdown.parse(_INLINE_DATA.sub("", text), source)
        else:
            blocks.append(Paragraph(text))
        outputs = cell.get("outputs", ())
        blocks += (block for output in outputs for block in _output(output, source))
        kinds = (kind for output in outputs for kind in output.get("data", ()))
        if cell.get("attachments") or any(kind.startswith("image/") for kind in kinds):
            pictures.append(number)
    if pictures:
        source.report(
            f"The pictures in {spans('cell', pictures)} were not read. Print what they show."
        )
    return Document(first_title(blocks), to_pieces(blocks, source))


def _output(output: dict[str, Any], source: InputFile) -> Iterator[Block]:
    """Of an output's versions, the one that Jupyter shows."""
    data = {kind: text for kind, text in output.get("data", {}).items() if kind.startswith("text/")}
    if "text/html" in data and (blocks := html.parse(_joined(data["text/html"]), source)[1]):
        yield from blocks
    elif "text/markdown" in data:
        yield from markdown.parse(_joined(data["text/markdown"]), source)
    elif "ename" in output:
        yield Paragraph(_COLOUR.sub("", f"Error: {output['ename']}: {output.get('evalue', '')}"))
    elif text := _joined(data.get("text/plain") or output.get("text", "")):
        # A progress bar draws over itself.
        lines = (line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
        yield Paragraph("Output: " + _COLOUR.sub("", "\n".join(lines)).strip("\n"))


def _joined(text: str | list[str]) -> str:
    return "".join(text)
