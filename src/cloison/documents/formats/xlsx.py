"""Excel workbooks: every sheet, with the values that it shows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from xml.etree.ElementTree import Element

from lxml import etree

from cloison.documents import ooxml
from cloison.documents.blocks import Block, PageStart, Paragraph, to_pieces
from cloison.documents.document import (
    MAX_COLUMNS,
    MAX_ROWS,
    Chunk,
    Document,
    InputFile,
    spans,
)
from cloison.documents.formats.cell_formats import BUILT_IN, shown
from cloison.documents.formats.office_text import OfficeText, find, is_on, style_of
from cloison.documents.formats.sheets import CellCounter, Sheet
from cloison.documents.ooxml import OfficePackage
from cloison.documents.typography import PLAIN, Style, check_box, join_runs

_STRUCK_BY_A_RULE = (
    "Conditional formatting may strike out some cells, which were read as current. Delete them."
)
_DIGITS = "0123456789"
_ESCAPE = re.compile(r"_x(00[0-9A-Fa-f]{2})_")
_VALUE_END = re.compile(rb"</[vt]>(?<!>....)")  # Of a value that is not empty.


@dataclass
class _Sheet(Sheet):
    uncomputed: set[int] = field(default_factory=set)
    """The rows that hold a formula with no saved result."""


@dataclass(frozen=True)
class _CellFormat:
    code: str = ""
    style: Style = PLAIN
    is_bold: bool = False


_GENERAL = _CellFormat()
_Text = str | list[tuple[str, Style | None]]
"""Plain, or runs. One with no style has the cell's."""


def read(source: InputFile) -> Document:
    package = OfficePackage(source)
    part, root = package.main("workbook")
    _check_length(package, part)
    workbook, links = _Workbook(package, part, root), package.links(part)
    pieces: list[Chunk] = []
    problems = []
    for entry in root.iterfind("sheets/sheet"):
        place, sheet_part = f"sheet {entry.get('name')}", links[entry.attrib["r:id"]].part
        sheet = workbook.sheet(sheet_part)
        pieces += sheet.pieces(place, workbook.counter)
        pieces += to_pieces([PageStart(place), *_annotations(package, sheet_part)], source)
        problems += package.unread(sheet_part, place)
        for shapes in package.trees(sheet_part, "drawing"):
            problems += ooxml.unread_pictures(shapes, place)
        if sheet.uncomputed:
            problems.append(
                f"Formulas have no saved result in {place}, "
                f"{spans('row', sorted(sheet.uncomputed))}. "
                "Open the file in a spreadsheet program, and save it again."
            )
        source.pause()
    return Document(package.title(), pieces, problems)


def _check_length(package: OfficePackage, part: str) -> None:
    """Counting rows in the bytes is far faster than parsing them. Reading finds what it misses."""
    rows = 0
    for chunk in package.skim(set(package.linked(part, "worksheet"))):
        rows += sum(1 for row in chunk.split(b"</row>")[:-1] if _VALUE_END.search(row))
        package.source.check(rows, MAX_ROWS, "rows")


class _Workbook:
    def __init__(self, package: OfficePackage, part: str, root: Element) -> None:
        self._package = package
        self._source = package.source
        self._since_1904 = any(p.get("date1904") in ("1", "true") for p in root.iter("workbookPr"))
        # Libraries that compute nothing save a zero, and ask for it to be computed on opening.
        self._is_uncomputed = any(
            p.get("fullCalcOnLoad") in ("1", "true") for p in root.iter("calcPr")
        )
        self._formats: list[_CellFormat] = []
        for styles in package.trees(part, "styles"):
            self._formats += _formats(styles)
            if any(is_on(rule, "font/strike") for rule in styles.iter("dxf")):
                self._source.report(_STRUCK_BY_A_RULE)
        self._strings = [
            _rich_text(item)
            for strings in package.linked(part, "sharedStrings")
            for item in self._source.paced(package.stream(strings, "si"))
        ]
        self.counter = CellCounter(self._source)

    def sheet(self, part: str) -> _Sheet:
        sheet, number = _Sheet(), 0
        for element in self._source.paced(self._package.stream(part, "row", "mergeCell")):
            if element.tag == "mergeCell":
                corners = [_position(corner) for corner in element.attrib["ref"].split(":")]
                sheet.merges.append((*corners[0], *corners[-1]))
            else:
                number = int(element.get("r") or number + 1)
                self._read_row(element, number, sheet)
        return sheet

    def _read_row(self, row: Element, number: int, sheet: _Sheet) -> None:
        cells, column, is_bold = {}, -1, True
        for cell in row:
            column = _column(cell.get("r", "").rstrip(_DIGITS)) if cell.get("r") else column + 1
            style = int(cell.get("s") or 0)
            form = self._formats[style] if style < len(self._formats) else _GENERAL
            if content := self._content(cell, form.code):
                if text := _styled(content, form.style, self._source):
                    cells[column], is_bold = text, is_bold and form.is_bold
            elif cell.find("f") is not None and (cell.get("t") != "str" or cell.find("v") is None):
                sheet.uncomputed.add(number)
        if cells:
            sheet.rows[number] = cells
            if is_bold:
                sheet.bold.add(number)
            self.counter.add(rows=1, cells=len(cells), last_column=max(cells))

    def _content(self, cell: Element, code: str) -> _Text:
        kind, stored = cell.get("t", "n"), cell.findtext("v", "")
        if kind == "inlineStr":
            return _rich_text(cell) or stored
        if not stored or (self._is_uncomputed and stored == "0" and cell.find("f") is not None):
            return ""
        if kind == "s":
            return self._strings[int(stored)]
        if kind == "b":
            return "TRUE" if stored in ("1", "true") else "FALSE"
        if kind == "n":
            return shown(stored, code, since_1904=self._since_1904)
        return stored.removesuffix("T00:00:00") if kind == "d" else stored


def _annotations(package: OfficePackage, part: str) -> Iterator[Block]:
    for comments in package.trees(part, "comments"):
        for comment in comments.iter("comment"):
            text = _styled(_rich_text(comment), PLAIN, package.source)
            yield Paragraph(f"[Comment on {comment.get('ref')}: {text}]")
    for drawn in package.linked(part, "vmlDrawing"):
        yield Paragraph("\n".join(_check_boxes(package.data(drawn))))
    for drawn in package.linked(part, "drawing"):
        links = package.links(drawn)
        for shape in find(package.tree(drawn), "sp", "chart", "relIds"):
            if shape.tag == "sp":
                yield Paragraph(OfficeText(package.source).lines(shape))
            else:  # A chart's figures are cells, which a key would then find twice.
                blocks = ooxml.graphic(shape, links, package)
                yield from (block for block in blocks if isinstance(block, Paragraph))


def _check_boxes(drawing: bytes) -> Iterator[str]:
    """Excel draws them in VML, which is seldom well-formed XML."""
    if not re.search(rb'ObjectType="(?:Checkbox|Radio)"', drawing):
        return
    root = etree.fromstring(drawing, etree.XMLParser(recover=True, resolve_entities=False))
    for box in root.iter("{*}ClientData"):
        if box.get("ObjectType") in ("Checkbox", "Radio"):
            texts = (text for one in box.getparent().iter("{*}textbox") for text in one.itertext())
            row = int(box.findtext("{*}Anchor", "0,0,0").split(",")[2]) + 1
            sign = check_box(box.findtext("{*}Checked", "").strip() == "1")
            yield f"Row {row}: {sign} {' '.join(''.join(texts).split())}"


def _formats(styles: Element) -> Iterator[_CellFormat]:
    codes = BUILT_IN | {
        int(one.attrib["numFmtId"]): one.get("formatCode", "")
        for one in styles.iterfind("numFmts/numFmt")
    }
    fonts = dict(enumerate(styles.iterfind("fonts/font")))
    for xf in styles.iterfind("cellXfs/xf"):
        font = fonts.get(int(xf.get("fontId", 0)), Element("font"))
        style = style_of([font])
        # A whole cell that is raised is only small print.
        style = Style("", style.is_struck, style.font) if style.is_struck or style.font else PLAIN
        yield _CellFormat(codes.get(int(xf.get("numFmtId", 0)), ""), style, is_on(font, "b"))


def _rich_text(item: Element) -> _Text:
    runs = [
        (run.findtext("t", "") if run.tag == "r" else run.text or "", run.findall("rPr"))
        for run in find(item, "r", "t")
    ]
    if not any(properties for _, properties in runs):
        return _unescaped("".join(text for text, _ in runs))
    return [(_unescaped(text), style_of(own) if own else None) for text, own in runs]


def _styled(text: _Text, style: Style, source: InputFile) -> str:
    if isinstance(text, str):
        return text if style is PLAIN else join_runs([(text, style)], source)
    return join_runs(((run, own or style) for run, own in text), source)


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text).replace("\r", "")


def _position(reference: str) -> tuple[int, int]:
    letters = reference.rstrip(_DIGITS)
    return int(reference[len(letters) :]), _column(letters)


@lru_cache(maxsize=MAX_COLUMNS)
def _column(letters: str) -> int:
    return sum((ord(c) - ord("A") + 1) * 26**i for i, c in enumerate(reversed(letters.upper()))) - 1
