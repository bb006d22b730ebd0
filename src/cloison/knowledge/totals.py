"""Counts and sums over all the rows of a document's tables, so that no model has to add them up."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import chain, islice
from operator import eq, gt, lt

from cloison.documents import Chunk
from cloison.language.amounts import HOURS, Amount, amount, decimal_mark
from cloison.language.tokens import shorten
from cloison.search.terms import content_terms, words

_MOST_GROUPS_UNNAMED = 40
"""A column with more values than this is broken down only if the message names it."""
_MOST_VALUES_MATCHED = 6
_MOST_LISTED = 6
_MOST_UNITS = 4
_SAMPLE = 2000
_LABEL_CHARACTERS = 80
_ROUNDING = Decimal("0.05")

_ROW = re.compile(r"(?:, )?row (\d+)$")
_TOTAL = re.compile(r"\b(?:(?:sub|sous)?tota(?:l|ls|ux)|sum|somme|cumul)\b", re.IGNORECASE)
_CODE = re.compile(r"0\d+|\d{12,}")
_CODE_COLUMN = re.compile(
    r"#|\bn[°º]|\b(?:id|no|nr|num[eé]ro|code|postcode|zip|r[eé]f\w*|sku)\b", re.IGNORECASE
)
_FIGURE = re.compile(r"(?<![\w/.,-])\d+(?:[\s.,]\d{3}\b)*(?:[.,]\d+)?(?![\w/-])")
_YEAR = re.compile(r"(?:19|20)\d\d")
_DATE = re.compile(r"(\d{4})-(\d\d)-\d\d|(\d\d?)[/.-](\d\d?)[/.-](\d{4}|\d\d)\b")


@dataclass(frozen=True, slots=True)
class Row:
    number: int
    cells: dict[str, str]
    amounts: dict[str, Amount]
    periods: dict[str, str] = field(default_factory=dict)
    """The month and the year of its dates, to group by."""

    def get(self, column: str) -> str | None:
        return self.cells.get(column) or self.periods.get(column)

    @property
    def labels(self) -> list[str]:
        return [cell for name, cell in self.cells.items() if name not in self.amounts]

    def __str__(self) -> str:
        return f"row {self.number} ({shorten(' | '.join(self.cells.values()), _LABEL_CHARACTERS)})"


class Table:
    """The rows under one header, with their numbers read and the totals rows set apart."""

    def __init__(self, place: str, written: Sequence[tuple[int, Chunk]]) -> None:
        self.place = place
        columns = defaultdict[str, list[str]](list)
        for name, cell in (pair for _, chunk in written for pair in (chunk.row or {}).items()):
            columns[name].append(cell)
        marks = {name: decimal_mark(cells[:_SAMPLE]) for name, cells in columns.items()}
        usual = "," if "," in marks.values() else "."
        summed = {
            name: marks[name] or usual
            for name, cells in columns.items()
            if _holds_amounts(name, cells[:_SAMPLE])
        }
        rows = [_row(number, chunk, summed) for number, chunk in written]
        self.summed = list(summed)
        totals = _totals_rows(rows)
        self.totals = totals if len(totals) < len(rows) else []
        apart = {row.number for row in self.totals}
        self.rows = [row for row in rows if row.number not in apart]
        if self.summed[1:] and _numbers_the_rows(self.rows, self.summed[0]):
            del self.summed[0]
        self.columns = [*(p for n in columns for p in _add_periods(self.rows, n)), *columns]

    def overall(self) -> Iterator[str]:
        yield f"{self.place or 'The table'} has {len(self.rows)} rows of data."
        if self.totals:
            yield f"Not counted, being its own totals or footer: {_some(self.totals)}."
        yield from self._doubts()
        for name in self.summed:
            for unit, values in _by_unit(self.rows, name).items():
                total = sum(values, Decimal())
                figures = {
                    "mean": round(total / len(values), 2),
                    "min": min(values),
                    "max": max(values),
                }
                extremes = ", ".join(f"{key} {_number(figures[key], unit)}" for key in figures)
                added = "" if unit == "%" else f"sum {_shown(total, unit)}, "
                yield f"{name}: {added}{extremes} ({len(values)} values{unit and ' in '}{unit})"
            if unread := [r for r in self.rows if name in r.cells and name not in r.amounts]:
                yield f"{name} is no number, and is not added, in {_some(unread)}."

    def _doubts(self) -> Iterator[str]:
        """Yield the other sums too, when the last row may or may not be a total."""
        *others, last = self.rows
        apart = self.totals[-1] if self.totals else None
        if apart and not _is_named(apart) and len(apart.labels) >= len(self.rows[0].labels):
            both = self._sums([*self.rows, apart])
            yield f"Only its value suggests that row {apart.number} is a total. With it: {both}."
        elif not apart and others[1:] and (_is_named(last) or _matches(last, _add(others, {}))):
            yield f"It counts {last}, which may be a total. Without it: {self._sums(others)}."

    def breakdowns(self, message: str, *, in_full: bool) -> Iterator[list[str]]:
        """Yield the totals by group, each under its heading: those that the message names first.

        `in_full` adds those that it may mean in other words.
        """
        said = set(content_terms(message))
        values = {name: Counter(r.get(name) for r in self.rows) for name in self.columns}
        named = [name for name in self.columns if said.intersection(content_terms(name))]
        repeating = [name for name in self.columns if len(values[name]) < len(self.rows)]
        main = self._main_column(named)
        # "The total amount" names what to add up, and not what to group by.
        asked = [name for name in named if name in repeating and name not in self.summed]
        few = [n for n in repeating if 1 < len(values[n]) <= _MOST_GROUPS_UNNAMED]
        others = [n for n in few if n not in asked and (n in named or n not in self.summed)]
        others.sort(key=lambda name: name in self.summed)
        labels = {name: values[name] for name in self.columns if name not in self.summed}
        picked = _values_named(labels, message)
        for name, value in picked:
            rows = [row for row in self.rows if row.get(name) == value]
            yield [f"Where {name} is {value}: {self._sums(rows)}"]
        kept = defaultdict[str, set[str]](set)
        for name, value in picked:
            kept[name].add(value)
        rows = [r for r in self.rows if all(r.get(n) in kept[n] for n in kept)]
        where = " and ".join(f"{name} is {' or '.join(sorted(kept[name]))}" for name in kept)
        if len(picked) > 1:
            yield [f"Where {where}: {self._sums(rows)}"]
        for name in (name for name in asked if where and rows and name not in kept):
            yield self._grouped(rows, [name], main, f", where {where}")
        yield from (self._grouped(self.rows, [name], main) for name in asked)
        if len(asked) > 1:
            yield self._grouped(self.rows, asked[-2:], main)
        if in_full:
            yield from ([line] for line in self._by_size(main, message))
            yield from (self._grouped(self.rows, [name], main) for name in others)
            for name in (name for name in others if where and rows and name not in kept):
                yield self._grouped(rows, [name], main, f", where {where}")
            many = (name for name in repeating if len(values[name]) > _MOST_GROUPS_UNNAMED)
            for name in (name for name in many if name not in (*asked, *self.summed)):
                yield self._grouped(self.rows, [name], main)

    def _main_column(self, named: Sequence[str]) -> str:
        """Return the column to rank by: one that the message names, else the last with a unit."""
        units = {name: set(_by_unit(self.rows[:_SAMPLE], name)) for name in self.summed}
        added = (name for name in reversed(self.summed) if units[name] != {"%"})
        return max(added, key=lambda n: (n in named, bool(units[n] - {"", HOURS})), default="")

    def _by_size(self, name: str, message: str) -> Iterator[str]:
        """Yield the totals on each side of a figure in the message, then the extreme rows."""
        if len(units := _by_unit(self.rows, name)) != 1:
            return
        valued = [(row.amounts[name].value, row) for row in self.rows if name in row.amounts]
        least, most = min(value for value, _ in valued), max(value for value, _ in valued)
        figures = (found.value for found in map(amount, _FIGURE.findall(message)[:2]) if found)
        for limit in (f for f in figures if least <= f <= most and HOURS not in units):
            for sign, compare in ((">", gt), ("=", eq), ("<", lt)):
                if rows := [row for value, row in valued if compare(value, limit)]:
                    yield f"Where {name} {sign} {limit}: {self._sums(rows)}"
        for word, extreme in (("Largest", most), ("Smallest", least)):
            first, *tied = (row for value, row in valued if value == extreme)
            yield f"{word} {name}: {first}" + (f", tied with {len(tied)} more" if tied else "")

    def _grouped(
        self, rows: Sequence[Row], names: Sequence[str], main: str, where: str = ""
    ) -> list[str]:
        """Return a heading and a line for each group, largest first, since the list may be cut."""
        groups = defaultdict[str, list[Row]](list)
        for row in rows:
            groups[", ".join(row.get(name) or "(empty)" for name in names)].append(row)

        def size(key: str) -> Decimal | int:
            amounts = (row.amounts[main].value for row in groups[key] if main in row.amounts)
            return sum(amounts, Decimal()) if main else len(groups[key])

        order = sorted(groups, key=size, reverse=True)
        lines = (f"- {shorten(k, _LABEL_CHARACTERS)}: {self._sums(groups[k])}" for k in order)
        return [f"By {' and '.join(names)}{where} ({len(groups)} groups):", *lines]

    def _sums(self, rows: Sequence[Row]) -> str:
        sums = (
            f"{name} {_shown(sum(values, Decimal()), unit)}"
            for name in self.summed
            for unit, values in _by_unit(rows, name).items()
            if unit != "%"
        )
        return "; ".join([f"{len(rows)} row{'s' * (len(rows) != 1)}", *sums])


def tables_in(chunks: Iterable[Chunk]) -> list[Table]:
    """Return the tables of a document that have more than one row."""
    found: list[tuple[str, list[tuple[int, Chunk]]]] = []
    before: object = None
    last, columns = 0, set[str]()
    for chunk in chunks:
        if not (chunk.row and (numbered := _ROW.search(chunk.locator))):
            continue
        here, number = (chunk.locator[: numbered.start()], chunk.headings), int(numbered[1])
        new = [name for name in chunk.row if name not in columns and not name.startswith("column ")]
        # Another table has its own header, which stands between its rows and those before.
        if here != before or number <= last or (new and number > last + 2):
            titles = [here[0], *(title for title in here[1][-1:] if title not in here[0])]
            found.append((", ".join(filter(None, titles)), []))
            columns = set()
        found[-1][1].append((number, chunk))
        columns.update(chunk.row)
        before, last = here, number
    places = Counter(place for place, _ in found)
    return [
        Table(f"{place or 'The table'} from row {rows[0][0]}" if places[place] > 1 else place, rows)
        for place, rows in found
        if len(rows) > 1
    ]


def report(tables: Sequence[Table], message: str, characters: int, *, in_full: bool) -> str:
    """Return each table's totals, then its breakdowns as far as they fit. A cut is marked."""
    blocks = [[list(table.overall())] for table in tables]
    left = characters - sum(len(line) + 1 for [overall] in blocks for line in overall)
    for place, (table, own) in enumerate(zip(tables, blocks, strict=True)):
        share = left // (len(tables) - place)
        for heading, *groups in table.breakdowns(message, in_full=in_full):
            lines = list(_within(groups, share - len(heading)))
            if share < len(heading) or (groups and not lines):
                break
            if len(lines) < len(groups):
                lines.append(f"- and {len(groups) - len(lines)} smaller groups, not listed")
            own.append([heading, *lines])
            spent = sum(len(line) + 1 for line in own[-1])
            share, left = share - spent, left - spent
    whole = list(chain.from_iterable(chain.from_iterable(blocks)))
    lines = list(_within(whole, characters + _LABEL_CHARACTERS))
    return "\n".join([*lines, *["(No room for the other totals.)"] * (len(lines) < len(whole))])


def _within(lines: Iterable[str], characters: int) -> Iterator[str]:
    for line in lines:
        if (characters := characters - len(line) - 1) < 0:
            return
        yield line


def _row(number: int, chunk: Chunk, marks: Mapping[str, str]) -> Row:
    """Read a row's amounts, by each column's decimal mark. A merged one counts only once."""
    cells = dict(chunk.row or {})
    amounts = {n: a for n, mark in marks.items() if n in cells and (a := amount(cells[n], mark))}
    for name in chunk.repeated.intersection(amounts):
        del cells[name], amounts[name]
    return Row(number, cells, amounts)


def _holds_amounts(name: str, cells: Sequence[str]) -> bool:
    """Whether a column is one to add up: mostly numbers, and neither codes nor years."""
    amounts = [found for found in map(amount, cells) if found]
    return (
        2 * len(amounts) >= len(cells)
        and len({found.unit for found in amounts}) <= _MOST_UNITS
        and not any(map(_CODE.fullmatch, cells))
        and not _are_years(cells)
        and not _are_codes(name, [cell for cell in cells if amount(cell)])
    )


def _are_codes(name: str, numbers: Sequence[str]) -> bool:
    """Whether the header and the digits both say so. Codes are long, and of one width."""
    widths = {len(number) if number.isdigit() else 0 for number in numbers}
    return (
        len(widths) == 1 and min(widths) > 3 and bool(_CODE_COLUMN.search(name.replace("_", " ")))
    )


def _numbers_the_rows(rows: Sequence[Row], name: str) -> bool:
    firsts = [next(iter(row.cells.items()), ("", "")) for row in rows]
    if len(rows) <= 3 or not (start := firsts[0][1]).isdecimal():
        return False
    return firsts == [(name, str(int(start) + n)) for n in range(len(rows))]


def _are_years(cells: Sequence[str]) -> bool:
    years = [int(cell) for cell in cells if _YEAR.fullmatch(cell)]
    return len(years) == len(cells) and len(set(years)) > (max(years) - min(years)) / 2


def _totals_rows(rows: Sequence[Row]) -> list[Row]:
    """Return the rows that sum others up, and the footer that follows them.

    Neither a word nor a sum is proof alone: Total sells fuel, and 10 and 20 may precede 30.
    """
    usual = Counter(len(row.labels) for row in rows).most_common(1)[0][0]
    found, section, since, so_far = list[Row](), 0, dict[str, Decimal](), dict[str, Decimal]()
    for place, row in enumerate(rows):
        after, is_sparse = len(rows) - 1 - place, len(set(row.labels)) < usual
        adds_up = _matches(row, since) or _matches(row, so_far)
        if _is_named(row):
            heads = not place and _matches(row, _add(rows[1:], {}))
            ends = usual <= 1 and (adds_up or (not after and _TOTAL.match(row.labels[0])))
            is_total = is_sparse or heads or bool(ends) or (adds_up and section != 1)
        elif is_sparse:
            follows = found and not section and after < _MOST_LISTED
            is_footer = follows and all(len(set(r.labels)) < usual for r in rows[place:])
            is_total = bool(is_footer) or (adds_up and section > 1)
        else:
            is_total = bool(usual) and not after and _sums_beyond_chance(row, rows[:place])
        if is_total:
            found.append(row)
            since, section = {}, 0
        else:
            since, so_far, section = _add([row], since), _add([row], so_far), section + 1
    return found


def _sums_beyond_chance(row: Row, others: Sequence[Row]) -> bool:
    """Whether a row is the sum of many values, or of a few to many digits, as 4612.5 is."""
    sums = _add(others, {})
    for name, found in row.amounts.items() if _matches(row, sums) else ():
        terms = sum(name in other.amounts and other.amounts[name].value != 0 for other in others)
        digits = len(found.value.normalize().as_tuple().digits)
        if terms > (1 if digits > 3 else 3) and abs(found.value - sums[name]) <= _ROUNDING:
            return True
    return False


def _is_named(row: Row) -> bool:
    return any(map(_TOTAL.search, row.labels))


def _add(rows: Iterable[Row], sums: dict[str, Decimal]) -> dict[str, Decimal]:
    for row in rows:
        for name, found in row.amounts.items():
            sums[name] = sums.get(name, 0) + found.value
    return sums


def _matches(row: Row, sums: Mapping[str, Decimal]) -> bool:
    """Whether half of its numbers are these sums. A totals row may also hold a mean or a rate."""
    filled = {name: found.value for name, found in row.amounts.items() if found.value}
    equal = [n for n in filled if n in sums and abs(filled[n] - sums[n]) <= _ROUNDING]
    return bool(equal) and 2 * len(equal) >= len(filled)


def _add_periods(rows: Sequence[Row], name: str) -> list[str]:
    """Give the rows of a column of dates its month and its year, as two more columns."""
    if not all(_DATE.match(row.cells[name]) for row in rows[:2] if name in row.cells):
        return []
    dates = [(row, found) for row in rows if (found := _DATE.match(row.cells.get(name, "")))]
    if 2 * len(dates) <= len(rows):
        return []
    is_month_first = any(found[4] and int(found[4]) > 12 for _, found in dates)
    by_month, by_year = f"month of {name}", f"year of {name}"
    for row, found in dates:
        year = found[1] or f"20{found[5]}"[-4:]
        month = found[2] or found[3 if is_month_first else 4]
        row.periods.update({by_month: f"{year}-{month:0>2}", by_year: year})
    return [by_month, by_year]


def _values_named(
    columns: Mapping[str, Iterable[str | None]], message: str
) -> list[tuple[str, str]]:
    """Return the cells that a message names: those of which it holds the most, in each column."""
    said, picked = set(words(message)), list[tuple[str, str]]()
    telling = {word for word in said if content_terms(word)} or said
    telling = {word for word in telling if not _TOTAL.fullmatch(word)}
    for name, values in columns.items():
        shares = {
            value: len(said.intersection(own)) / len(own)
            for value in values
            if value and telling.intersection(own := {*words(value)})
        }
        best = max(shares.values(), default=0)
        tied = [(name, value) for value, share in shares.items() if share == best]
        if best == 1 or (best >= 1 / 3 and len(tied) == 1):
            picked += tied
    return picked[:_MOST_VALUES_MATCHED]


def _by_unit(rows: Iterable[Row], name: str) -> dict[str, list[Decimal]]:
    """Two currencies are never added together. A bare number takes the column's only unit."""
    values = defaultdict[str, list[Decimal]](list)
    for found in (row.amounts[name] for row in rows if name in row.amounts):
        values[found.unit].append(found.value)
    if len(values) == 2 and "" in values:
        bare = values.pop("")
        next(iter(values.values())).extend(bare)
    return values


def _shown(value: Decimal, unit: str) -> str:
    return f"{_number(value, unit)} {unit}".strip()


def _number(value: Decimal, unit: str) -> str:
    return f"{round(value) // 60}:{round(value) % 60:02}" if unit == HOURS else f"{value:f}"


def _some(rows: Sequence[Row]) -> str:
    more = f" and {len(rows) - _MOST_LISTED} more" * (len(rows) > _MOST_LISTED)
    return ", ".join(map(str, islice(rows, _MOST_LISTED))) + more
