"""Excel workbooks from before 2007: every sheet, with the values that it shows."""

import re
from collections.abc import Iterator
from io import BytesIO, StringIO
from itertools import pairwise

import olefile
import xlrd

from cloison.documents import tables
from cloison.documents.blocks import PageStart, Paragraph, to_pieces
from cloison.documents.document import Chunk, Document, InputFile
from cloison.documents.formats.cell_formats import BUILT_IN, shown
from cloison.documents.formats.sheets import CellCounter, Sheet
from cloison.documents.typography import Script, Style, join_runs

_SCRIPTS: dict[int, Script] = {1: "super", 2: "sub"}
_DRAWING = re.compile(rb"(?s)\x5d\x00..\x15\x00\x12\x00[\x05\x06\x08\x0b\x0c]\x00")
"""How the record of a chart, a text box, a picture or a check box begins, which xlrd skips."""


def read(source: InputFile) -> Document:
    counter = CellCounter(source)
    pieces: list[Chunk] = []
    records = _records(source)
    with _open(records, source) as book:
        for index in range(book.nsheets):
            stored = book.sheet_by_index(index)
            place = f"sheet {stored.name}"
            pieces += _sheet(book, stored, counter).pieces(place, counter)
            pieces += to_pieces([PageStart(place), *_comments(stored)], source)
            book.unload_sheet(index)
            source.pause()
    if _DRAWING.search(records):
        source.report(
            "Its pictures, charts, text boxes and check boxes were not read. Save it as XLSX."
        )
    return Document("", pieces)


def _records(source: InputFile) -> bytes:
    """Unpacked here, since xlrd never ends on a damaged file whose sectors form a loop."""
    if not source.data.startswith(olefile.MAGIC):
        return source.data
    with olefile.OleFileIO(BytesIO(source.data)) as container:
        if container.exists("EncryptedPackage"):
            raise source.encrypted()
        name = "Workbook" if container.exists("Workbook") else "Book"
        if container.get_size(name) > len(source.data):
            raise ValueError("it is cut short")
        return bytes(container.openstream(name).read())


def _open(records: bytes, source: InputFile) -> xlrd.Book:
    try:
        return xlrd.open_workbook(
            file_contents=records,
            logfile=StringIO(),  # Its remarks on odd records would go to standard output.
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
        )
    except xlrd.XLRDError as error:
        if "encrypted" not in str(error):
            raise
        raise source.encrypted() from error


def _sheet(book: xlrd.Book, stored: xlrd.sheet.Sheet, counter: CellCounter) -> Sheet:
    merges = [(top + 1, left, end, right - 1) for top, end, left, right in stored.merged_cells]
    sheet = Sheet(merges=merges)
    for row in counter.source.paced(range(stored.nrows)):
        cells, is_bold = {}, True
        for column, cell in enumerate(stored.row(row)):
            if cell.ctype in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
                continue
            form = book.xf_list[cell.xf_index]
            text, font = _shown(book, cell, form.format_key), book.font_list[form.font_index]
            starts = stored.rich_text_runlist_map.get((row, column), ())
            if text := join_runs(_runs(book, text, font, starts), counter.source):
                cells[column], is_bold = text, is_bold and font.weight > 400
        if cells:
            counter.add(rows=1, cells=len(cells))
            sheet.rows[row + 1] = cells
            sheet.bold.update([row + 1] if is_bold else [])
    return sheet


def _shown(book: xlrd.Book, cell: xlrd.sheet.Cell, key: int) -> str:
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return "TRUE" if cell.value else "FALSE"
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return str(xlrd.error_text_from_code.get(cell.value, "#N/A"))
    if cell.ctype == xlrd.XL_CELL_TEXT:
        return str(cell.value)
    own = book.format_map[key].format_str if key in book.format_map else ""
    stored = repr(cell.value).removesuffix(".0")
    return shown(stored, BUILT_IN.get(key) or own or "", since_1904=bool(book.datemode))


def _runs(
    book: xlrd.Book, text: str, font: xlrd.formatting.Font, starts: list[tuple[int, int]]
) -> Iterator[tuple[str, Style]]:
    """`starts` holds the place and the font of each run that is not set as its cell is."""
    if not starts:  # A whole cell that is raised is only small print.
        yield text, Style("", bool(font.struck_out), font.name)
        return
    wide = text.encode("utf-16-le", "surrogatepass")
    fonts = [(0, font), *((start, book.font_list[index]) for start, index in starts)]
    for (start, own), (end, _) in pairwise([*fonts, (len(wide), font)]):
        style = Style(_SCRIPTS.get(own.escapement, ""), bool(own.struck_out), own.name)
        yield wide[2 * start : 2 * end].decode("utf-16-le", "replace"), style


def _comments(stored: xlrd.sheet.Sheet) -> Iterator[Paragraph]:
    for (row, column), note in sorted(stored.cell_note_map.items()):
        yield Paragraph(f"[Comment on {tables.column_letters(column)}{row + 1}: {note.text}]")
