"""Counts and sums over all the rows of a document's tables, so that no model has to add them up."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain, islice

from cloison.documents import Chunk
from cloison.language.amounts import Amount, amount, decimal_mark
from cloison.language.tokens import shorten
from cloison.search.terms import content_terms, words

MOST_GROUPS_UNASKED = 40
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
_YEAR = re.compile(r"(?:19|20)\d\d")
_DATE = re.compile(r"(\d{4})-(\d\d)-\d\d|(\d\d?)[/.-](\d\d?)[/.-](\d{4}|\d\d)\b")


@dataclass(frozen=True, slots=True)
class Row:
    number: int
    cells: dict[str, str]
    amounts: dict[str, Amount]

    @property
    def labels(self) -> list[str]:
        return [cell for name, cell in self.cells.items() if name not in self.amounts]

    def __str__(self) -> str:
        return f"row {self.number} ({shorten(' | '.join(self.cells.values()), _LABEL_CHARACTERS)})"


class Table:
    """The rows under one header, with their numbers read and the totals rows set apart."""

    def __init__(self, place: str, written: Sequence[tuple[int, Mapping[str, str]]]) -> None:
        self.place = place
        columns = defaultdict[str, list[str]](list)
        for name, cell in (pair for _, cells in written for pair in cells.items()):
            columns[name].append(cell)
        marks = {name: decimal_mark(cells[:_SAMPLE]) for name, cells in columns.items()}
        usual = "," if "," in marks.values() else "."
        summed = {
            name: marks[name] or usual
            for name, cells in columns.items()
            if _holds_amounts(cells[:_SAMPLE])
        }
        rows = [
            Row(
                number,
                dict(cells),
                {n: a for n, m in summed.items() if n in cells and (a := amount(cells[n], m))},
            )
            for number, cells in written
        ]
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
        last = self.totals[-1] if self.totals else None
        if last and not _is_named(last) and len(last.labels) >= len(self.rows[0].labels):
            both = self._sums([*self.rows, last])
            yield f"Only its value suggests that row {last.number} is a total. With it: {both}."
        for name in self.summed:
            for unit, values in _by_unit(self.rows, name).items():
                total = sum(values, Decimal())
                extremes = f"mean {total / len(values):.2f}, min {min(values)}, max {max(values)}"
                added = "" if unit == "%" else f"sum {_shown(total, unit)}, "
                yield f"{name}: {added}{extremes} ({len(values)} values{unit and ' in '}{unit})"
            if unread := [r for r in self.rows if name in r.cells and name not in r.amounts]:
                yield f"{name} is no number, and is not added, in {_some(unread)}."

    def breakdowns(self, message: str, *, unasked: bool) -> Iterator[list[str]]:
        """Yield the totals by group, each under its heading: those that the message names first."""
        said = set(content_terms(message))
        values = {name: Counter(r.cells.get(name) for r in self.rows) for name in self.columns}
        named = [name for name in self.columns if said.intersection(content_terms(name))]
        repeating = [name for name in self.columns if len(values[name]) < len(self.rows)]
        # "The total amount" names what to add up, and not what to group by.
        asked = [name for name in named if name in repeating and name not in self.summed]
        few = [n for n in repeating if 1 < len(values[n]) <= MOST_GROUPS_UNASKED]
        others = [n for n in few if n not in asked and (n in named or n not in self.summed)]
        others.sort(key=lambda name: name in self.summed)
        labels = {name: values[name] for name in self.columns if name not in self.summed}
        picked = _values_named(labels, message)
        for name, value in picked:
            rows = [row for row in self.rows if row.cells.get(name) == value]
            yield [f"Where {name} is {value}: {self._sums(rows)}"]
        kept = defaultdict[str, set[str]](set)
        for name, value in picked:
            kept[name].add(value)
        rows = [r for r in self.rows if all(r.cells.get(n) in kept[n] for n in kept)]
        where = " and ".join(f"{name} is {' or '.join(sorted(kept[name]))}" for name in kept)
        if len(picked) > 1:
            yield [f"Where {where}: {self._sums(rows)}"]
        for name in (name for name in asked if where and rows and name not in kept):
            yield self._grouped(rows, [name], f", where {where}")
        yield from (self._grouped(self.rows, [name]) for name in asked)
        if len(asked) > 1:
            yield self._grouped(self.rows, asked[-2:])
        if unasked:
            yield from (self._grouped(self.rows, [name]) for name in others)
            for name in (name for name in others if where and rows and name not in kept):
                yield self._grouped(rows, [name], f", where {where}")
            many = (name for name in repeating if len(values[name]) > MOST_GROUPS_UNASKED)
            for name in (name for name in many if name not in (*asked, *self.summed)):
                yield self._grouped(self.rows, [name])

    def _grouped(self, rows: Sequence[Row], names: Sequence[str], where: str = "") -> list[str]:
        """The largest groups come first, since the list may have to be cut."""
        groups = defaultdict[str, list[Row]](list)
        for row in rows:
            groups[", ".join(row.cells.get(name, "(empty)") for name in names)].append(row)

        def size(key: str) -> Decimal | int:
            last = self.summed[-1] if self.summed else ""
            amounts = (row.amounts[last].value for row in groups[key] if last in row.amounts)
            return sum(amounts, Decimal()) if last else len(groups[key])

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
    found: list[tuple[str, list[tuple[int, Mapping[str, str]]]]] = []
    before: object = None
    last, columns = 0, set[str]()
    for chunk in chunks:
        if not (chunk.row and (numbered := _ROW.search(chunk.locator))):
            continue
        here, number = (chunk.locator[: numbered.start()], chunk.headings), int(numbered[1])
        new = [name for name in chunk.row if name not in columns and not name.startswith("column ")]
        # Another table has its own header, which stands between its rows and those before.
        if here != before or number <= last or (new and number > last + 2):
            found.append((", ".join(filter(None, (here[0], *here[1][-1:]))), []))
            columns = set()
        found[-1][1].append((number, chunk.row))
        columns.update(chunk.row)
        before, last = here, number
    places = Counter(place for place, _ in found)
    return [
        Table(f"{place or 'The table'} from row {rows[0][0]}" if places[place] > 1 else place, rows)
        for place, rows in found
        if len(rows) > 1
    ]


def report(tables: Sequence[Table], message: str, characters: int, *, unasked: bool) -> str:
    """Return each table's totals, then its breakdowns as far as they fit. A cut is marked."""
    blocks = [[list(table.overall())] for table in tables]
    left = characters - sum(len(line) + 1 for [overall] in blocks for line in overall)
    for place, (table, own) in enumerate(zip(tables, blocks, strict=True)):
        share = left // (len(tables) - place)
        for heading, *groups in table.breakdowns(message, unasked=unasked):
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


def _holds_amounts(cells: Sequence[str]) -> bool:
    """Whether a column is one to add up: mostly numbers, and neither codes nor years."""
    amounts = [found for found in map(amount, cells) if found]
    return (
        2 * len(amounts) >= len(cells)
        and len({found.unit for found in amounts}) <= _MOST_UNITS
        and not any(map(_CODE.fullmatch, cells))
        and not _are_years(cells)
    )


def _numbers_the_rows(rows: Sequence[Row], name: str) -> bool:
    firsts = [next(iter(row.cells.items())) for row in rows]
    return len(rows) > 3 and firsts == [(name, str(n + 1)) for n in range(len(rows))]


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
            is_total = usual == 1 and not after and place > 3 and _matches(row, so_far)
        if is_total:
            found.append(row)
            since, section = {}, 0
        else:
            since, so_far, section = _add([row], since), _add([row], so_far), section + 1
    return found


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
        row.cells.update({by_month: f"{year}-{month:0>2}", by_year: year})
    return [by_month, by_year]


def _values_named(
    columns: Mapping[str, Iterable[str | None]], message: str
) -> list[tuple[str, str]]:
    """Return the cells that a message names: those of which it holds the most, in each column."""
    said, picked = set(words(message)), list[tuple[str, str]]()
    telling = {word for word in said if content_terms(word)} or said
    for name, values in columns.items():
        shares = {
            value: len(said.intersection(own)) / len(own)
            for value in values
            if value
            and not _TOTAL.fullmatch(value)
            and telling.intersection(own := {*words(value)})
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
    return f"{value:f} {unit}".strip()


def _some(rows: Sequence[Row]) -> str:
    more = f" and {len(rows) - _MOST_LISTED} more" * (len(rows) > _MOST_LISTED)
    return ", ".join(map(str, islice(rows, _MOST_LISTED))) + more
