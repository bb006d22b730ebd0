"""Cells and their merges, as spreadsheets and some tables store them, and the limits on them."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field

from cloison.documents import tables
from cloison.documents.blocks import TableBlock
from cloison.documents.document import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, Chunk, InputFile


@dataclass
class CellCounter:
    """Refuses a workbook as soon as it is known to be too large."""

    source: InputFile
    rows: int = 0
    cells: int = 0

    def add(self, rows: int = 0, cells: int = 0, last_column: int = 0) -> None:
        self.rows += rows
        self.cells += cells
        self.source.check(self.rows, MAX_ROWS, "rows")
        self.source.check(last_column, MAX_COLUMNS, "columns")
        self.source.check(self.cells, MAX_CELLS, "cells")


@dataclass
class Sheet:
    rows: dict[int, dict[int, str]] = field(default_factory=dict)
    """The filled cells, by row number from 1, then by column from 0."""
    merges: list[tuple[int, int, int, int]] = field(default_factory=list)
    """The top, left, bottom and right of each, which are all within it."""
    bold: set[int] = field(default_factory=set)
    """The rows that are bold throughout."""

    def pieces(self, place: str, counter: CellCounter) -> list[Chunk]:
        return tables.to_pieces(self._grid(counter), counter.source, place, emphasised=self.bold)

    def block(self, counter: CellCounter, has_header: bool | None = None) -> TableBlock:
        """Return it as a table within a text."""
        rows = dict(self._grid(counter))
        counter.add(rows=max(rows, default=0) - len(rows))
        every_row = [rows.get(number, ()) for number in range(1, max(rows, default=0) + 1)]
        return TableBlock(every_row, has_header, self.bold)

    def _grid(self, counter: CellCounter) -> tables.Grid:
        """Each row gets the value of the merged cells that it crosses, to be whole when alone."""
        numbers = sorted(self.rows)
        last_column = max(map(max, self.rows.values()), default=0)
        for top, left, bottom, right in self.merges:
            if text := self.rows.get(top, {}).get(left):
                is_banner = len(self.rows[top]) == 1
                end = left if is_banner else min(right, last_column)
                cells: dict[int, str] = dict.fromkeys(range(left, end + 1), tables.Repeated(text))
                for number in numbers[bisect_left(numbers, top) : bisect_right(numbers, bottom)]:
                    counter.add(cells=len(cells))
                    self.rows[number] |= cells
                self.rows[top][left] = text
        for number in numbers:
            cells = self.rows[number]
            yield number, [cells.get(column, "") for column in range(max(cells) + 1)]
