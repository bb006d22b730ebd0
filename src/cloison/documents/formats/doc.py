"""Word documents from before 2007, as they read with every tracked change accepted."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import office_oxide

from cloison.documents.blocks import (
    Block,
    HeadingBlock,
    PageStart,
    Paragraph,
    first_title,
    plain_text,
    to_pieces,
)
from cloison.documents.document import LABEL_CHARACTERS, Document, InputFile
from cloison.documents.formats.sheets import CellCounter, Sheet
from cloison.documents.typography import Script, Style, join_runs

Node = dict[str, Any]

_SCRIPTS: dict[str, Script] = {"superscript": "super", "subscript": "sub"}
_SYMBOL = re.compile("[\uf020-\uf0ff]")
_NOT_READ = (
    "In this old format, automatic numbers, check boxes, symbols and equations are not read, and "
    "text that a named style strikes out, hides or raises is read as ordinary. "
    "If it has any, save it as DOCX."
)


def read(source: InputFile) -> Document:
    tree = _tree(source)
    source.report(_NOT_READ)
    sections = tree["sections"]
    blocks = [block for section in sections for block in _blocks(section["elements"], source)]
    margins = dict.fromkeys(
        _lines(margin, source)
        for section in sections
        for name, margin in section.items()
        if margin and name.endswith(("header", "footer"))
    )
    worded = [Paragraph(text) for text in margins if any(map(str.isalpha, text))]
    return Document(
        first_title(blocks) or tree["metadata"].get("title") or "",
        to_pieces(blocks, source) + to_pieces([PageStart("header and footer"), *worded], source),
    )


def _tree(source: InputFile) -> Node:
    try:
        return office_oxide.Document.from_bytes(source.data, "doc").to_ir()
    except office_oxide.OfficeOxideError as error:
        if "encrypt" not in str(error).lower():
            raise
        raise source.encrypted() from error


def _lines(node: Node, source: InputFile) -> str:
    return "\n".join(filter(None, map(plain_text, _blocks(node["content"], source))))


def _blocks(nodes: Iterable[Node], source: InputFile) -> Iterator[Block]:
    for node in source.paced(nodes):
        match node["type"]:
            case "heading" | "paragraph":
                text = join_runs(_runs(node["content"]), source).strip()
                is_heading = node["type"] == "heading" and len(text) <= LABEL_CHARACTERS
                yield HeadingBlock(node["level"], text) if is_heading else Paragraph(text)
            case "list":
                yield Paragraph("\n".join(_items(node, source)))
            case "table":
                yield from _table(node, source)
            case "footnote" | "endnote":
                kind = "Comment" if node.get("marker") == "comment" else "Note"
                yield Paragraph(f"[{kind}: {_lines(node, source)}]")
            case "image":
                source.report("Its pictures were not read. If they hold text, save it as PDF.")
            case _:
                yield from _blocks(node.get("content") or (), source)


def _runs(nodes: Iterable[Node]) -> Iterator[tuple[str, Style]]:
    for node in nodes:
        text = "\n" if node["type"] == "line_break" else node.get("text", "")
        font = node.get("font_name") or ""
        script = _SCRIPTS.get(node.get("vertical_align") or "", "")
        yield (
            text if font else _SYMBOL.sub("\ufffd", text),
            Style(script, bool(node.get("strikethrough")), font),
        )


def _items(listing: Node, source: InputFile) -> Iterator[str]:
    for item in listing["items"]:
        if text := _lines(item, source):
            yield f"- {text}"
        if item.get("nested"):
            yield from _items(item["nested"], source)


def _table(table: Node, source: InputFile) -> Iterator[Block]:
    rows = [row["cells"] for row in table["rows"]]
    if len(rows) < 2 or max(map(len, rows)) < 2:  # It only lays text out.
        yield from (b for row in rows for cell in row for b in _blocks(cell["content"], source))
        return
    sheet, counter = Sheet(), CellCounter(source)
    covered_until: dict[int, int] = {}
    for number, row in enumerate(rows, 1):
        column = 0
        for cell in row:
            while covered_until.get(column, 0) >= number:
                column += 1
            bottom, end = number + cell["row_span"] - 1, column + cell["col_span"]
            counter.add(cells=1, last_column=end)
            covered_until |= dict.fromkeys(range(column, end), bottom)
            if text := _lines(cell, source):
                sheet.rows.setdefault(number, {})[column] = text
                sheet.merges.append((number, column, bottom, end - 1))
            column = end
    yield sheet.block(counter)
