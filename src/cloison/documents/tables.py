"""A grid of cells, from any format, as one piece per row."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from cloison.documents.document import Piece, Source
from cloison.documents.headers import (
    SAMPLE_ROWS,
    Layout,
    Row,
    column_names,
    find_layout,
    starts_table,
)
from cloison.documents.limits import LABEL_CHARACTERS, MAX_CELLS, MAX_CHARACTERS, MAX_ROWS
from cloison.documents.splitting import split
from cloison.documents.wording import label, span, within

Grid = Iterable[tuple[int, Sequence[str]]]
"""Each row's cells, after the number that it is cited by."""


def to_pieces(
    grid: Grid,
    source: Source,
    place: str = "",
    headings: tuple[str, ...] = (),
    *,
    has_header: bool | None = None,
) -> list[Piece]:
    rows: Sequence[Row] = list(_filled(grid, source))
    if has_header is None:
        tables = [(find_layout(table), table) for table in _stacked(rows, source)]
    else:
        header = [row for row in rows[:1] if has_header and row.number == 1]
        tables = [(Layout(header=header), rows)]
    pieces = []
    characters = 0
    for layout, table in tables:
        for piece in source.paced(_pieces(layout, table, place, headings)):
            characters += len(piece.text)
            source.check(characters, MAX_CHARACTERS, "characters")
            pieces.append(piece)
    return pieces


def column_letters(column: int) -> str:
    """A, B, ... Z, AA: what a spreadsheet shows above a column, counted from zero."""
    above, letter = divmod(column, 26)
    return (column_letters(above - 1) if above else "") + chr(ord("A") + letter)


def _filled(grid: Grid, source: Source) -> Iterator[Row]:
    rows = cells = 0
    for number, written in source.paced(grid):
        cells += len(written)
        source.check(cells, MAX_CELLS, "cells")
        if filled := {
            column: text for column, cell in enumerate(written) if (text := cell.strip())
        }:
            rows += 1
            source.check(rows, MAX_ROWS, "rows")
            yield Row(number, filled)


def _stacked(rows: Sequence[Row], source: Source) -> Iterator[Sequence[Row]]:
    """The tables that stand one under the other, with blank rows between them."""
    if not rows:
        return
    start, data_start = 0, len(find_layout(rows))
    for index in source.paced(range(1, len(rows))):
        after_gap = rows[index].number > rows[index - 1].number + 1
        if after_gap and index > data_start and starts_table(rows[index : index + SAMPLE_ROWS]):
            yield rows[start:index]
            start, data_start = index, index + len(find_layout(rows[index : index + SAMPLE_ROWS]))
    yield rows[start:]


def _pieces(
    layout: Layout, rows: Sequence[Row], place: str, headings: tuple[str, ...]
) -> Iterator[Piece]:
    if layout.titles:
        lines = [" ".join(dict.fromkeys(row.cells.values())) for row in layout.titles]
        headings = (*headings, label(lines[0]))
        if len(lines) > 1 or len(lines[0]) > LABEL_CHARACTERS:
            locator = within(place, span("row", rows[0].number, layout.titles[-1].number))
            yield from (Piece(text.strip(), locator, headings) for text in split("\n".join(lines)))
    names = column_names(layout.header)
    repeated = [header.cells for header in layout.header]
    data = [row for row in rows[len(layout) :] if row.cells not in repeated]
    for row in data or layout.header:
        yield _piece(row, names if data else {}, within(place, f"row {row.number}"), headings)


def _piece(row: Row, names: Mapping[int, str], locator: str, headings: tuple[str, ...]) -> Piece:
    cells: dict[str, str] = {}
    shown = []
    for column, text in row.cells.items():
        name = names.get(column)
        if name is None or name in cells:
            name = f"column {column_letters(column)}"
        cells[name] = text
        shown.append(f"{name}: {text}" if column in names else text)
    return Piece(" | ".join(shown), locator, headings, cells)
