"""Finds which row of a table names its columns, from the look of the cells alone."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cloison.documents.wording import label

SAMPLE_ROWS = 40
"""How far down a header may stand, and how many rows it is compared with."""

_YEAR = re.compile(r"(?:19|20)\d\d")
_NUMBER = re.compile(r"[-+−(]?[€$£¥]?\s?[-−]?\d[\d\s.,'’]*(?:[eE][-+]?\d+)?\s?[€$£¥%]?[-)]?")
_DIGITS = re.compile(r"\d+")
_WORDS = re.compile(r"[^\W\d]+(?: [^\W\d]+)*")


@dataclass(frozen=True)
class Row:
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


@dataclass(frozen=True)
class Layout:
    """What precedes a table's data."""

    titles: Sequence[Row] = ()
    header: Sequence[Row] = ()

    def __len__(self) -> int:
        return len(self.titles) + len(self.header)


def find_layout(rows: Sequence[Row]) -> Layout:
    sample = rows[: 2 * SAMPLE_ROWS]
    widths = sorted(row.width for row in sample)
    usual = widths[len(widths) * 3 // 4]
    if usual == 1:
        usual = widths[-1] if len(widths) > 1 and widths[-2] > 1 else 1
    start = next((i for i in range(len(sample)) if not _is_title(sample[i:], usual)), 0)
    first, *below = sample[start:]
    if not below or _votes(first, below) < 0 or _is_a_form(sample[start:]):
        lone = next((i for i, row in enumerate(sample[:start]) if not row.is_one_text), start)
        return Layout(sample[:lone])
    second_level = len(below) > 1 and _refines(first, below[0]) and _votes(below[0], below[1:]) >= 0
    return Layout(sample[:start], [first, below[0]] if second_level else [first])


def starts_table(rows: Sequence[Row]) -> bool:
    """Whether the rows after a gap are another table. Data taken for a header would be lost,
    so it takes words over figures, and either a title or a second such column."""
    titled = rows[0].is_one_text
    header, below = rows[titled : titled + 1], rows[titled + 1 :]
    if not below or header[0].is_one_text or any(map(_shape, header[0].cells.values())):
        return False
    return _votes(header[0], below) >= (1 if titled else 2)


def column_names(header: Sequence[Row]) -> dict[int, str]:
    """A name for each column that has one, made unique."""
    names: dict[int, str] = {}
    seen: Counter[str] = Counter()
    for column in sorted({column for row in header for column in row.cells}):
        levels = dict.fromkeys(row.cells[column] for row in header if column in row.cells)
        name = label(" ".join(levels))
        seen[name] += 1
        names[column] = name if seen[name] == 1 else f"{name} ({seen[name]})"
    return names


def _is_title(rows: Sequence[Row], usual_width: int) -> bool:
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


def _is_a_form(rows: Sequence[Row]) -> bool:
    """Whether each row brings its own label, as in `Client :` then `Date :`."""
    return all(row.cells[min(row.cells)].endswith(":") for row in rows[:2])


def _refines(upper: Row, lower: Row) -> bool:
    """Whether `lower` divides the merged cells of `upper`, as `HT` and `TTC` do under `Prix`."""
    cells = upper.cells
    merged = {c for c, text in cells.items() if text in (cells.get(c - 1), cells.get(c + 1))}
    return (
        bool(merged)
        and lower.number == upper.number + 1
        and merged <= lower.cells.keys()
        and all(lower.cells.get(c, text) == text for c, text in cells.items() if c not in merged)
    )


def _votes(row: Row, below: Sequence[Row]) -> int:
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
