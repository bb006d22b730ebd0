"""A grid of cells, from any format, as one piece per row."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from cloison.documents.document import (
    LABEL_CHARACTERS,
    MAX_CELLS,
    MAX_CHARACTERS,
    MAX_ROWS,
    Chunk,
    InputFile,
    label,
    span,
    split,
    within,
)

Grid = Iterable[tuple[int, Sequence[str]]]
"""Each row's cells, after the number that it is cited by."""


SAMPLE_ROWS = 40
"""How far down a header may stand, and how many rows it is compared with."""

_YEAR = re.compile(r"(?:19|20)\d\d")
_NUMBER = re.compile(r"[-+−(]?[€$£¥]?\s?[-−]?\d[\d\s.,'’]*(?:[eE][-+]?\d+)?\s?[€$£¥%]?[-)]?")
_DIGITS = re.compile(r"\d+")
_WORDS = re.compile(r"[^\W\d]+(?: [^\W\d]+)*")


def to_pieces(
    grid: Grid,
    source: InputFile,
    place: str = "",
    headings: tuple[str, ...] = (),
    *,
    has_header: bool | None = None,
) -> list[Chunk]:
    rows: Sequence[GridRow] = list(_filled(grid, source))
    if has_header is None:
        tables = [(find_layout(table), table) for table in _stacked(rows, source)]
    else:
        header = [row for row in rows[:1] if has_header and row.number == 1]
        tables = [(TableHead(header=header), rows)]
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


@dataclass(frozen=True)
class GridRow:
    number: int
    cells: Mapping[int, str]
    """The filled ones, by column."""

    @property
    def is_one_text(self) -> bool:
        """A lone cell, or one merged across the table."""
        return len(set(self.cells.values())) == 1

    @property
    def width(self) -> int:
        return 1 if self.is_one_text else len(self.cells)


def _filled(grid: Grid, source: InputFile) -> Iterator[GridRow]:
    rows = cells = 0
    for number, written in source.paced(grid):
        cells += len(written)
        source.check(cells, MAX_CELLS, "cells")
        if filled := {
            column: text for column, cell in enumerate(written) if (text := cell.strip())
        }:
            rows += 1
            source.check(rows, MAX_ROWS, "rows")
            yield GridRow(number, filled)


def _stacked(rows: Sequence[GridRow], source: InputFile) -> Iterator[Sequence[GridRow]]:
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


@dataclass(frozen=True)
class TableHead:
    """What precedes a table's data."""

    titles: Sequence[GridRow] = ()
    header: Sequence[GridRow] = ()

    def __len__(self) -> int:
        return len(self.titles) + len(self.header)


def _pieces(
    layout: TableHead, rows: Sequence[GridRow], place: str, headings: tuple[str, ...]
) -> Iterator[Chunk]:
    if layout.titles:
        lines = [" ".join(dict.fromkeys(row.cells.values())) for row in layout.titles]
        headings = (*headings, label(lines[0]))
        if len(lines) > 1 or len(lines[0]) > LABEL_CHARACTERS:
            locator = within(place, span("row", rows[0].number, layout.titles[-1].number))
            yield from (Chunk(text.strip(), locator, headings) for text in split("\n".join(lines)))
    names = column_names(layout.header)
    repeated = [header.cells for header in layout.header]
    data = [row for row in rows[len(layout) :] if row.cells not in repeated]
    for row in data or layout.header:
        yield _piece(row, names if data else {}, within(place, f"row {row.number}"), headings)


def _piece(
    row: GridRow, names: Mapping[int, str], locator: str, headings: tuple[str, ...]
) -> Chunk:
    cells: dict[str, str] = {}
    shown = []
    for column, text in row.cells.items():
        name = names.get(column)
        if name is None or name in cells:
            name = f"column {column_letters(column)}"
        cells[name] = text
        shown.append(f"{name}: {text}" if column in names else text)
    return Chunk(" | ".join(shown), locator, headings, cells)


def find_layout(rows: Sequence[GridRow]) -> TableHead:
    sample = rows[: 2 * SAMPLE_ROWS]
    widths = sorted(row.width for row in sample)
    usual = widths[len(widths) * 3 // 4]
    if usual == 1:
        usual = widths[-1] if len(widths) > 1 and widths[-2] > 1 else 1
    start = next((i for i in range(len(sample)) if not _is_title(sample[i:], usual)), 0)
    first, *below = sample[start:]
    if not below or _votes(first, below) < 0 or _is_a_form(sample[start:]):
        lone = next((i for i, row in enumerate(sample[:start]) if not row.is_one_text), start)
        return TableHead(sample[:lone])
    second_level = len(below) > 1 and _refines(first, below[0]) and _votes(below[0], below[1:]) >= 0
    return TableHead(sample[:start], [first, below[0]] if second_level else [first])


def starts_table(rows: Sequence[GridRow]) -> bool:
    """Whether the rows after a gap are another table. Data taken for a header would be lost,
    so it takes words over figures, and either a title or a second such column."""
    titled = rows[0].is_one_text
    header, below = rows[titled : titled + 1], rows[titled + 1 :]
    if not below or header[0].is_one_text or any(map(_shape, header[0].cells.values())):
        return False
    return _votes(header[0], below) >= (1 if titled else 2)


def column_names(header: Sequence[GridRow]) -> dict[int, str]:
    """A name for each column that has one, made unique."""
    names: dict[int, str] = {}
    seen: Counter[str] = Counter()
    for column in sorted({column for row in header for column in row.cells}):
        levels = dict.fromkeys(row.cells[column] for row in header if column in row.cells)
        name = label(" ".join(levels))
        seen[name] += 1
        names[column] = name if seen[name] == 1 else f"{name} ({seen[name]})"
    return names


def _is_title(rows: Sequence[GridRow], usual_width: int) -> bool:
    """Whether the first of these rows stands above the table: a title, a date, an address."""
    row, below = rows[0], rows[1:]
    if row.width >= usual_width or not below:
        return False
    if row.is_one_text:
        return True
    if _refines(row, below[0]):
        return False
    # A narrow row is a header with unnamed columns, unless a wider header follows it.
    wider = next((i for i, other in enumerate(below) if other.width > row.width), None)
    if wider is None:
        return False
    set_apart = below[wider].number > row.number + wider + 1 or row.width <= usual_width / 2
    votes = _votes(below[wider], below[wider + 1 :])
    return votes > 0 or (votes == 0 and set_apart)


def _is_a_form(rows: Sequence[GridRow]) -> bool:
    """Whether each row brings its own label, as in `Client :` then `Date :`."""
    return all(row.cells[min(row.cells)].endswith(":") for row in rows[:2])


def _refines(upper: GridRow, lower: GridRow) -> bool:
    """Whether `lower` divides the merged cells of `upper`, as `HT` and `TTC` do under `Prix`."""
    cells = upper.cells
    merged = {c for c, text in cells.items() if text in (cells.get(c - 1), cells.get(c + 1))}
    return (
        bool(merged)
        and lower.number == upper.number + 1
        and merged <= lower.cells.keys()
        and all(lower.cells.get(c, text) == text for c, text in cells.items() if c not in merged)
    )


def _votes(row: GridRow, below: Sequence[GridRow]) -> int:
    """Above zero if the row differs from the figures under it, below if it is more of the same."""
    votes = 0
    for column, text in row.cells.items():
        shapes = [_shape(r.cells[column]) for r in below[:SAMPLE_ROWS] if column in r.cells]
        if (shape := _shape(text)) and shape in shapes:
            votes -= 1
        elif shape in ("", "year") and sum(map(bool, shapes)) > len(shapes) / 2:
            votes += 1
    return votes


def _shape(text: str) -> str:
    """The same for `TB-0417` and `XY-12`, and empty for plain words."""
    if "@" in text or "://" in text:
        return "address"
    if not _DIGITS.search(text):
        return ""
    if _NUMBER.fullmatch(text):
        return "year" if _YEAR.fullmatch(text) else "number"
    return _DIGITS.sub("9", _WORDS.sub("a", text))
