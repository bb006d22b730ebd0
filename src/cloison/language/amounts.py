"""Reads the numbers in a table's cells, however the country writes them: `1 234,50 €`, `($12)`."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

_CURRENCIES = {"eur": "€", "euro": "€", "euros": "€", "usd": "$", "gbp": "£"}
_AMOUNT = re.compile(
    r"""(?P<open>\()? \s* (?P<sign>[-+−–])? \s*
    (?P<before> [A-Z]{0,2}[€$£¥₹] | EUR|USD|GBP|CHF|CAD|AUD|JPY )? \s* (?P<inner>[-−–])? \s*
    (?P<digits> \d{1,3} (?:[\s'’]\d{3})+ (?:[.,]\d+)? | \d[\d.,]* | [.,]\d+ ) (?P<last>-)? \s*
    (?(open)\)?) \s* (?P<after> (?![⁰¹²³⁴-⁹]) (?:[^\W\d]{0,8}[€$£¥₹%]?) (?:\s?(?:HT|TTC))? )
    (?(open)\)?)""",
    re.VERBOSE,
)
_POWER = re.compile(
    r"""(?: (?P<digits>-?\d(?:[.,]\d+)?) (?=[Ee]|\s?[×x]) )?
    (?: (?<=\d)[Ee] (?P<plain>[-+]\d\d?)
      | (?:(?<=\d)\s?[×x]\s?)? 10 (?P<raised>⁻?[⁰¹²³⁴-⁹]{1,2}) )""",
    re.VERBOSE,
)
_LOWERED = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
HOURS = "h:mm"
"""The unit of `7:30` and `7h30`, whose value is in minutes."""
_HOURS = re.compile(r"(\d{1,5})\s?[:h]\s?([0-5]\d)(?::00)?")
_LONGEST = 40
_GROUPED = {
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d+)?"),
    ",": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?"),
}
"""What a number looks like, by its decimal mark."""
_SPACES = re.compile(r"[\s'’]")


@dataclass(frozen=True, slots=True)
class Amount:
    value: Decimal
    unit: str = ""


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the mark that most of the cells prove. `1,234` alone proves nothing."""
    votes = Counter[str]()
    for found in filter(None, map(_match, cells)):
        digits = _SPACES.sub("", found["digits"])
        marks = [mark for mark, shape in _GROUPED.items() if shape.fullmatch(digits)]
        if digits != found["digits"]:  # Spaces group its thousands, so its mark is a decimal one.
            marks = [mark for mark in marks if mark in digits]
        if len(marks) == 1:
            votes[marks[0]] += 1
    return max(votes, key=votes.__getitem__, default=None)


def amount(cell: str, mark: str = ".") -> Amount | None:
    """Read a cell that holds one number, with `mark` for decimals unless it only fits the other."""
    if power := _POWER.fullmatch(cell.strip()):
        exponent = int((power["plain"] or power["raised"]).translate(_LOWERED))
        return Amount(Decimal((power["digits"] or "1").replace(",", ".")).scaleb(exponent))
    if time := _HOURS.fullmatch(cell):
        return Amount(Decimal(int(time[1]) * 60 + int(time[2])), HOURS)
    if not (found := _match(cell)):
        return None
    digits = _SPACES.sub("", found["digits"])
    for decimal, thousands in (".,", ",.") if mark == "." else (",.", ".,"):
        if _GROUPED[decimal].fullmatch(digits):
            value = Decimal(digits.replace(thousands, "").replace(decimal, "."))
            is_negative = found["open"] or found["inner"] or found["last"]
            is_negative = is_negative or found["sign"] not in (None, "+")
            unit = " ".join(filter(None, (found["before"], found["after"])))
            return Amount(-value if is_negative else value, _CURRENCIES.get(unit.lower(), unit))
    return None


def _match(cell: str) -> re.Match[str] | None:
    return _AMOUNT.fullmatch(" ".join(cell.split())) if len(cell) <= _LONGEST else None
