"""Word documents, as they read with every tracked change accepted."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element

from cloison.documents import ooxml
from cloison.documents.blocks import (
    Block,
    HeadingBlock,
    PageStart,
    Paragraph,
    TableBlock,
    first_title,
    plain_text,
    to_pieces,
)
from cloison.documents.document import LABEL_CHARACTERS, MAX_COLUMNS, Document, InputFile
from cloison.documents.formats.office_text import OfficeText, find, is_on, style_of, value
from cloison.documents.ooxml import OfficePackage
from cloison.documents.tables import Repeated, merged_across
from cloison.documents.typography import in_font, spelled

_HEADING_STYLE = re.compile(r"(?:heading|titre) ?(\d)|title")
_CONTENTS_STYLE = re.compile(r"toc \d")
_BODY_TEXT_LEVEL = "9"
_REMOVED = ("del", "moveFrom")
_NOTES = {"footnote": "Note", "endnote": "Note", "comment": "Comment"}


_MEANINGFUL_BULLETS = frozenset("☐☑☒✓✔✗✘")
_COUNTER = re.compile(r"%(\d)")


def read(source: InputFile) -> Document:
    package = OfficePackage(source)
    part, root = package.main("document")
    styles = [style for tree in package.trees(part, "styles") for style in tree.iter("style")]
    reader = OfficeText(source, styles)
    blocks = list(_Story(package, part, reader).blocks(root))
    margins = dict.fromkeys(map(reader.lines, package.trees(part, "header", "footer")))
    worded = [Paragraph(text) for text in margins if any(map(str.isalpha, text))]
    return Document(
        first_title(blocks) or package.title(),
        to_pieces(blocks, source) + to_pieces([PageStart("header and footer"), *worded], source),
        package.unread(part, "the document") + ooxml.unread_pictures(root, "the document"),
    )


class _Story:
    def __init__(self, package: OfficePackage, part: str, reader: OfficeText) -> None:
        self._reader = reader
        self._package = package
        self._links = package.links(part)
        self._numbering = Numbering(package.trees(part, "numbering"))
        self._notes = {
            (f"{note.tag}Reference", note.get("id")): f"[{_NOTES[note.tag]}: {text}]"
            for root in package.trees(part, "footnotes", "endnotes", "comments")
            for note in root
            if note.tag in _NOTES and (text := reader.lines(note).strip())
        }

    def blocks(self, container: Element) -> Iterator[Block]:
        for element in self._package.source.paced(find(container, "p", "tbl")):
            if element.tag == "tbl":
                yield from self._table(element)
            else:
                yield from self._paragraph(element)
                yield from self._anchored(element)

    def _paragraph(self, paragraph: Element) -> Iterator[Block]:
        lineage = [paragraph, *self._reader.lineage(value(paragraph, "pPr/pStyle"))]
        text = self._reader.paragraph(paragraph).strip()
        if not text and any(paragraph.find(f"pPr/rPr/{tag}") is not None for tag in _REMOVED):
            return  # It takes no number.
        names = [value(style, "name").lower() for style in lineage]
        label = self._numbering.next_label(
            _setting(lineage, "numPr/numId"), int(_setting(lineage, "numPr/ilvl") or 0)
        )
        if not text or any(map(_CONTENTS_STYLE.fullmatch, names)):
            return
        text = f"{label} {text}".lstrip()
        level = _level(names, _setting(lineage, "outlineLvl"))
        is_clause = len(text) > LABEL_CHARACTERS  # Contracts number whole clauses as headings.
        yield Paragraph(text) if level is None or is_clause else HeadingBlock(level, text)

    def _anchored(self, paragraph: Element) -> Iterator[Block]:
        """Notes, boxes and charts follow the paragraph that they belong to."""
        references = (f"{kind}Reference" for kind in _NOTES)
        for element in find(paragraph, "txbxContent", "chart", "relIds", *references):
            if element.tag == "txbxContent":
                yield from self.blocks(element)
            elif note := self._notes.pop((element.tag, element.get("id")), None):
                yield Paragraph(note)
            else:
                yield from ooxml.graphic(element, self._links, self._package)

    def _table(self, table: Element) -> Iterator[Block]:
        rows = [row for row in find(table, "tr") if row.find("trPr/del") is None]
        cells = [list(find(row, "tc")) for row in rows]
        if max(map(len, cells), default=0) < 2 or len(rows) < 2 or table.findall("tr/tc/tbl"):
            for row_cells in cells:  # It only lays text out.
                for cell in row_cells:
                    yield from self.blocks(cell)
            return
        grid: list[list[str]] = []
        for row, row_cells in zip(rows, cells, strict=True):
            grid.append(self._row(row, row_cells, grid[-1] if grid else []))
        bold = [n for n, row in enumerate(cells, 1) if all(map(_is_bold, row))]
        repeated = [n for n, row in enumerate(rows, 1) if is_on(row, "trPr/tblHeader")]
        is_a_form = [_is_bold(cell) for cell in cells[0]] == [True, False] and not repeated
        yield TableBlock(grid, False if is_a_form else None, {*bold, *repeated})

    def _row(self, row: Element, cells: list[Element], above: list[str]) -> list[str]:
        texts = [""] * _columns(row, "trPr/gridBefore", 0)
        for cell in cells:
            merge = cell.find("tcPr/vMerge")
            if merge is not None and merge.get("val") != "restart" and len(texts) < len(above):
                text: str = Repeated(above[len(texts)])
            else:
                text = "\n".join(map(plain_text, self.blocks(cell)))
            texts += merged_across(
                text, _columns(cell, "tcPr/gridSpan", 1) if len(cells) > 1 else 1
            )
            self._package.source.check(len(texts), MAX_COLUMNS, "columns")
        return texts


def _setting(lineage: list[Element], path: str) -> str:
    return next(filter(None, (value(element, f"pPr/{path}") for element in lineage)), "")


def _level(style_names: list[str], outline: str) -> int | None:
    if outline:
        return None if outline == _BODY_TEXT_LEVEL else int(outline) + 1
    named = next(filter(None, map(_HEADING_STYLE.fullmatch, style_names)), None)
    return int(named[1] or 0) if named else None


def _is_bold(cell: Element) -> bool:
    return any(bold.get("val") not in ("0", "false") for bold in cell.iterfind("p/r/rPr/b"))


def _columns(element: Element, path: str, default: int) -> int:
    return min(int(value(element, path) or default), MAX_COLUMNS + 1)


class Numbering:
    def __init__(self, roots: Iterable[Element]) -> None:
        self._scheme_of: dict[str, str] = {}
        self._levels: dict[tuple[str, int], Element] = {}
        self._restarts: dict[tuple[str, int], int] = {}
        self._counts: defaultdict[str, dict[int, int]] = defaultdict(dict)
        for root in roots:
            self._load(root)

    def next_label(self, list_id: str, depth: int) -> str:
        """What stands before the next paragraph of this list, or nothing if it is in none."""
        level = self._levels.get((list_id, depth))
        if level is None or value(level, "numFmt") == "none":
            return ""
        if value(level, "numFmt") == "bullet":
            font = style_of(level.findall("rPr")).font
            sign = in_font(value(level, "lvlText"), font)
            return sign if sign in _MEANINGFUL_BULLETS else "-"
        scheme = self._scheme_of[list_id]  # Lists of one scheme go on from each other.
        counts = {above: n for above, n in self._counts[scheme].items() if above <= depth}
        following = counts[depth] + 1 if depth in counts else int(value(level, "start", "1"))
        counts[depth] = self._restarts.pop((list_id, depth), following)
        self._counts[scheme] = counts

        def counter(match: re.Match[str]) -> str:
            above = int(match[1]) - 1
            its_level = self._levels.get((list_id, above), level)
            style = "decimal" if level.find("isLgl") is not None else value(its_level, "numFmt")
            return spelled(counts.get(above, int(value(its_level, "start", "1"))), style)

        return _COUNTER.sub(counter, value(level, "lvlText"))

    def _load(self, root: Element) -> None:
        schemes = {one.get("abstractNumId"): one.findall("lvl") for one in root.iter("abstractNum")}
        for listing in root.iter("num"):
            list_id, scheme = listing.get("numId", ""), value(listing, "abstractNumId")
            self._scheme_of[list_id] = scheme
            for level in [*schemes.get(scheme, ()), *listing.iter("lvl")]:
                self._levels[list_id, int(level.get("ilvl", 0))] = level
            for override in listing.iter("lvlOverride"):
                if start := value(override, "startOverride"):
                    self._restarts[list_id, int(override.get("ilvl", 0))] = int(start)
