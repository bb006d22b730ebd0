"""CSV and TSV, whatever the separator that the spreadsheet's language chose."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from cloison.documents import tables
from cloison.documents.document import MAX_ROWS, Document, InputFile, spans
from cloison.storage.decoding import split_lines

_SEPARATORS = "\t;,|"
_SAMPLE_CHARACTERS = 50_000
_DECLARED = re.compile(r'"?sep=(.)"?[;,\t]*\n', re.IGNORECASE)
_QUOTED = re.compile(r'"[^"]*"')
_COMMA_IN_A_VALUE = re.compile(r"(?<=\d),(?=\d)|, ")
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')  # How exports protect leading zeros from Excel.


def read(source: InputFile) -> Document:
    text = source.text().removesuffix("\x1a")
    declared = _DECLARED.match(text)  # A spreadsheet hides this line, so it is not a row.
    separator = declared[1] if declared else _separator(text[:_SAMPLE_CHARACTERS])
    lines = split_lines(text[declared.end() :] if declared else text)
    _check_length(lines, separator, source)
    misquoted: list[int] = []
    pieces = tables.to_pieces(_rows(lines, separator, misquoted), source)
    title = "".join(pieces[0].headings[:1]) if pieces else ""
    return Document(title, pieces, [_misquoted(misquoted)] if misquoted else [])


def _separator(sample: str) -> str:
    """The one that most lines hold. A comma that may be a decimal or a pause counts half."""
    bare = _QUOTED.sub("x", sample)
    lines = [*bare.split("\n"), *_COMMA_IN_A_VALUE.sub("", bare).split("\n")]
    first = next((line for line in lines if line.strip()), "")
    best = max(_SEPARATORS, key=lambda separator: sum(separator in line for line in lines))
    is_one_column_of_decimals = best == "," and "," not in first and _all_decimals(bare)
    return "\t" if is_one_column_of_decimals else best


def _all_decimals(sample: str) -> bool:
    return all(re.fullmatch(r"[^,]*|-?[\d\s]+,\d+\W*", line) for line in sample.split("\n"))


def _check_length(lines: Sequence[str], separator: str, source: InputFile) -> None:
    """`csv` alone counts ten times faster than rows are read. Where it fails, reading decides."""
    if len(lines) > MAX_ROWS:
        filled = (1 for cells in csv.reader(lines, delimiter=separator) if "".join(cells).strip())
        with suppress(csv.Error):
            source.check(sum(islice(filled, MAX_ROWS + 1)), MAX_ROWS, "rows")


def _rows(lines: Sequence[str], separator: str, misquoted: list[int]) -> tables.Grid:
    """A stray quote spoils its own row only, where `csv` would swallow the rows after it."""
    start = number = spoilt_until = 0
    while start < len(lines):
        number += 1
        # A quote that is left open among lines that failed as one row would fail at the same place.
        stop = start + 1 if start < spoilt_until else len(lines)
        rest = (lines[index] for index in range(start, stop))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
            start += reader.line_num
        except csv.Error:
            spoilt_until = max(spoilt_until, start + reader.line_num - 1)
            cells = _leniently(lines[start], separator)
            if lines[start].count('"') % 2:
                misquoted.append(number)
            start += 1
        yield number, [_unprotected(cell) for cell in cells]


def _leniently(line: str, separator: str) -> list[str]:
    if line.count('"') % 2 or len(line) > csv.field_size_limit():
        return [cell.strip().strip('"') for cell in line.split(separator)]
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _unprotected(cell: str) -> str:
    kept = cell.startswith('="') and _KEPT_AS_TEXT.fullmatch(cell)
    return kept[1] if kept else cell


def _misquoted(numbers: Sequence[int]) -> str:
    return (
        f"A quote is never closed in {spans('row', numbers)}, so cells there may be misplaced. "
        "Close or remove it."
    )
