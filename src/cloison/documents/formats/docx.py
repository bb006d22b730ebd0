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
from cloison.documents.ooxml import OfficePackage, value

_HEADING_STYLE = re.compile(r"(?:heading|titre) ?(\d)|title")
_CONTENTS_STYLE = re.compile(r"toc \d")
_BODY_TEXT_LEVEL = "9"
_DEEPEST_INHERITANCE = 20
_NOTES = {"footnote": "Note", "endnote": "Note", "comment": "Comment"}


_COUNTER = re.compile(r"%(\d)")
_ROMAN = (
    (1000, "M"),
    (900, "CM"),
    (500, "D"),
    (400, "CD"),
    (100, "C"),
    (90, "XC"),
    (50, "L"),
    (40, "XL"),
    (10, "X"),
    (9, "IX"),
    (5, "V"),
    (4, "IV"),
    (1, "I"),
)
_MOST_SPELLED = 4000


def read(source: InputFile) -> Document:
    package = OfficePackage(source)
    part, root = package.main("document")
    blocks = list(_Story(package, part).blocks(root))
    margins = dict.fromkeys(map(ooxml.lines, package.trees(part, "header", "footer")))
    worded = [Paragraph(text) for text in margins if any(map(str.isalpha, text))]
    return Document(
        first_title(blocks) or package.title(),
        to_pieces(blocks, source) + to_pieces([PageStart("header and footer"), *worded], source),
        package.unread(part, "the document") + ooxml.unread_pictures(root, "the document"),
    )


class _Story:
    def __init__(self, package: OfficePackage, part: str) -> None:
        self._package = package
        self._links = package.links(part)
        self._numbering = Numbering(package.trees(part, "numbering"))
        self._styles = {
            style.get("styleId", ""): style
            for root in package.trees(part, "styles")
            for style in root.iter("style")
        }
        self._notes = {
            (f"{note.tag}Reference", note.get("id")): f"[{_NOTES[note.tag]}: {text}]"
            for root in package.trees(part, "footnotes", "endnotes", "comments")
            for note in root
            if note.tag in _NOTES and (text := ooxml.lines(note).strip())
        }

    def blocks(self, container: Element) -> Iterator[Block]:
        for element in self._package.source.paced(ooxml.find(container, "p", "tbl")):
            if element.tag == "tbl":
                yield from self._table(element)
            else:
                yield from self._paragraph(element)
                yield from self._anchored(element)

    def _paragraph(self, paragraph: Element) -> Iterator[Block]:
        lineage = self._lineage(paragraph)
        names = [value(style, "name").lower() for style in lineage]
        label = self._numbering.next_label(
            _setting(lineage, "numPr/numId"), int(_setting(lineage, "numPr/ilvl") or 0)
        )
        text = ooxml.text(paragraph).strip()
        if not text or any(map(_CONTENTS_STYLE.fullmatch, names)):
            return
        text = f"{label} {text}".lstrip()
        level = _level(names, _setting(lineage, "outlineLvl"))
        is_clause = len(text) > LABEL_CHARACTERS  # Contracts number whole clauses as headings.
        yield Paragraph(text) if level is None or is_clause else HeadingBlock(level, text)

    def _anchored(self, paragraph: Element) -> Iterator[Block]:
        """Notes, boxes and charts follow the paragraph that they belong to."""
        references = (f"{kind}Reference" for kind in _NOTES)
        for element in ooxml.find(paragraph, "txbxContent", "chart", "relIds", *references):
            if element.tag == "txbxContent":
                yield from self.blocks(element)
            elif note := self._notes.pop((element.tag, element.get("id")), None):
                yield Paragraph(note)
            else:
                yield from ooxml.graphic(element, self._links, self._package)

    def _lineage(self, paragraph: Element) -> list[Element]:
        """The paragraph, then its style, then those that the style is based on."""
        lineage, parent = [paragraph], value(paragraph, "pPr/pStyle")
        while parent in self._styles and len(lineage) < _DEEPEST_INHERITANCE:
            lineage.append(self._styles[parent])
            parent = value(lineage[-1], "basedOn")
        return lineage

    def _table(self, table: Element) -> Iterator[Block]:
        rows = [row for row in ooxml.find(table, "tr") if row.find("trPr/del") is None]
        cells = [list(ooxml.find(row, "tc")) for row in rows]
        if max(map(len, cells), default=0) < 2 or len(rows) < 2 or table.findall("tr/tc/tbl"):
            for row_cells in cells:  # It only lays text out.
                for cell in row_cells:
                    yield from self.blocks(cell)
            return
        grid: list[list[str]] = []
        for row, row_cells in zip(rows, cells, strict=True):
            grid.append(self._row(row, row_cells, grid[-1] if grid else []))
        is_a_form = [_is_bold(cell) for cell in cells[0]] == [True, False]
        yield TableBlock(grid, has_header=False if is_a_form else None)

    def _row(self, row: Element, cells: list[Element], above: list[str]) -> list[str]:
        texts = [""] * _columns(row, "trPr/gridBefore", 0)
        for cell in cells:
            merge = cell.find("tcPr/vMerge")
            if merge is not None and merge.get("val") != "restart" and len(texts) < len(above):
                text = above[len(texts)]
            else:
                text = "\n".join(map(plain_text, self.blocks(cell)))
            texts += [text] * (_columns(cell, "tcPr/gridSpan", 1) if len(cells) > 1 else 1)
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
            return "-"
        scheme = self._scheme_of[list_id]  # Lists of one scheme go on from each other.
        counts = {above: n for above, n in self._counts[scheme].items() if above <= depth}
        following = counts[depth] + 1 if depth in counts else int(value(level, "start", "1"))
        counts[depth] = self._restarts.pop((list_id, depth), following)
        self._counts[scheme] = counts

        def counter(match: re.Match[str]) -> str:
            above = int(match[1]) - 1
            its_level = self._levels.get((list_id, above), level)
            style = "decimal" if level.find("isLgl") is not None else value(its_level, "numFmt")
            return _spelled(counts.get(above, int(value(its_level, "start", "1"))), style)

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


def _spelled(number: int, style: str) -> str:
    if not 0 < number < _MOST_SPELLED or not style.endswith(("Letter", "Roman")):
        return str(number).zfill(2 if style == "decimalZero" else 1)
    rounds, letter = divmod(number - 1, 26)
    text = _roman(number) if style.endswith("Roman") else chr(ord("A") + letter) * (rounds + 1)
    return text.lower() if style.startswith("lower") else text


def _roman(number: int) -> str:
    text = ""
    for worth, letters in _ROMAN:
        times, number = divmod(number, worth)
        text += letters * times
    return text
