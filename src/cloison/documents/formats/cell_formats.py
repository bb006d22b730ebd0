"""A spreadsheet stores dates, percentages and postcodes as bare numbers. This shows them.

What depends on the reader's country is left neutral: a decimal point, no thousands separator,
and ISO order for the dates that follow the system's setting.
"""

import operator
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import takewhile

BUILT_IN = {
    **dict.fromkeys((1, 3, 5, 6, 37, 38, 41, 42), "0"),
    **dict.fromkeys((2, 4, 7, 8, 39, 40, 43, 44), "0.00"),
    **dict.fromkeys((14, *range(27, 32), 36, *range(50, 59)), "yyyy-mm-dd"),
    9: "0%",
    10: "0.00%",
    11: "0.00E+00",
    12: "# ?/?",
    13: "# ??/??",
    15: "d-mmm-yy",
    16: "d-mmm",
    17: "mmm-yy",
    18: "h:mm AM/PM",
    19: "h:mm:ss AM/PM",
    20: "h:mm",
    21: "h:mm:ss",
    22: "yyyy-mm-dd hh:mm",
    45: "mm:ss",
    46: "[h]:mm:ss",
    47: "mm:ss.0",
    48: "##0.0E+0",
}

_TOKEN = re.compile(
    r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|am/pm|y+|m+|d+|h+|s+|e[-+]|.', re.IGNORECASE
)
_NUMBER = re.compile(r"[-+]?(?:\d*+\.)?\d++(?:[eE][-+]?\d{1,3})?")
_DATE_PART = re.compile(r"y+|m+|d+|h+|s+|\[(?:h+|m+|s+)\]", re.IGNORECASE)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) ?(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_DENOMINATOR = re.compile(r"/[\d#?]")
_DIGIT_PLACES = ("0", "#", "?")
_SYSTEM_DATE = re.compile(r"\[\$-(?:F800|x-sysdate)\]", re.IGNORECASE)
_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_DAYS_TO_1904 = 1462
_LAST_DAY = 2_957_000
_MOST_DIGITS = 15
_LONGEST_CODE = 255  # as in Excel

Tokens = tuple[str, ...]


def shown(stored: str, code: str, *, since_1904: bool = False) -> str:
    """Return a stored number as a cell with this format code shows it."""
    if not _NUMBER.fullmatch(stored):
        return stored
    # Beyond 15 digits lies binary noise, which the sheet hides too.
    number = Decimal(stored if stored.isdecimal() else f"{float(stored):.{_MOST_DIGITS}g}")
    sections = _sections(code[:_LONGEST_CODE])
    section = _section_for(number, sections)
    if section.is_date and 0 <= number < _LAST_DAY:
        return _date(float(number), section.tokens, _DAYS_TO_1904 * since_1904)
    is_huge = not number.is_finite() or (abs(number) >= 10**_MOST_DIGITS and not section.exponent)
    if section.is_date or not section.signs or is_huge:
        return f"{number:f}"
    # Where only a colour tells a negative number from a positive one, it needs its minus.
    first = sections[0]
    is_for_negatives = not first.condition or (section.condition or first.condition)[1] == 0
    other = sections[-1] if section is first else first
    has_its_sign = is_for_negatives and bool(section.signs - other.signs - {"0"})
    figure = _figure(abs(number), section).strip()
    return "-" * (number < 0 and not has_its_sign and bool(figure.strip("0."))) + figure


@dataclass(frozen=True)
class _Section:
    """One of the formats between a code's semicolons."""

    tokens: Tokens
    condition: tuple[str, Decimal] | None
    is_date: bool
    exponent: int
    """The place of its `E+`, or zero."""
    signs: frozenset[str]
    """The characters that it writes. With none, the plain number is the safer thing to show."""


@lru_cache(maxsize=1024)
def _sections(code: str) -> tuple[_Section, ...]:
    groups: list[list[str]] = [[]]
    for token in _TOKEN.findall("yyyy-mm-dd" if _SYSTEM_DATE.search(code) else code):
        if token == ";":
            groups.append([])
        else:
            groups[-1].append(token)
    return tuple(map(_section, [g for g in groups[:3] if "@" not in g] or [[]]))


def _section(tokens: list[str]) -> _Section:
    test = next(filter(None, map(_CONDITION.fullmatch, tokens)), None)
    is_plain = [token.lower() for token in tokens] == ["general"]
    written = "".join("0" if t in _DIGIT_PLACES else _literal(t) for t in tokens if t not in ",.")
    return _Section(
        tuple(tokens),
        (test[1], Decimal(test[2])) if test else None,
        any(map(_DATE_PART.fullmatch, tokens)),
        next((i for i, token in enumerate(tokens) if token.lower() in ("e+", "e-")), 0),
        frozenset("" if is_plain else "".join(written.split())),
    )


def _section_for(number: Decimal, sections: tuple[_Section, ...]) -> _Section:
    usual = [(">=" if len(sections) == 2 else ">", Decimal()), ("<", Decimal())]
    for section, unsaid in zip(sections[:-1], usual, strict=False):
        comparison, limit = section.condition or unsaid
        if _COMPARISONS[comparison](number, limit):
            return section
    return sections[-1]


def _figure(number: Decimal, section: _Section) -> str:
    tokens = section.tokens
    places = [index for index, token in enumerate(tokens) if token in _DIGIT_PLACES]
    if not places:
        return "".join(f"{number:f}" if t.lower() == "general" else _literal(t) for t in tokens)
    if section.exponent:
        return _scientific(number, tokens, section.exponent)
    if "/" in tokens and tokens.index("/") - 1 in places and _DENOMINATOR.search("".join(tokens)):
        return _fraction(number, tokens)
    # Each comma that follows the digits divides by a thousand.
    thousands = len(list(takewhile(",".__eq__, tokens[places[-1] + 1 :])))
    tokens = tokens[: places[-1] + 1] + tokens[places[-1] + 1 + thousands :]
    return _decimal(number.scaleb(2 * tokens.count("%") - 3 * thousands), tokens)


def _decimal(number: Decimal, tokens: Tokens) -> str:
    point = tokens.index(".") if "." in tokens else len(tokens)
    whole_part, decimal_part = tokens[:point], tokens[point + 1 :]
    places = sum(token in _DIGIT_PLACES for token in decimal_part)
    rounded = number.scaleb(places).to_integral_value(ROUND_HALF_UP).scaleb(-places)
    whole, _, decimals = f"{rounded:.{places}f}".partition(".")
    if whole == "0" and "0" not in whole_part and "".join(map(_literal, tokens)).count("-"):
        whole = whole if decimals.strip("0") else ""  # The dash of an accounting zero stands alone.
    decimals = decimals.rstrip("0").ljust(decimal_part.count("0"), "0")
    suffix = "".join(_literal(token) for token in decimal_part if token not in _DIGIT_PLACES)
    return _fill(whole, whole_part) + (f".{decimals}" if decimals else "") + suffix


def _scientific(number: Decimal, tokens: Tokens, mark: int) -> str:
    mantissa = tokens[:mark]
    step = sum(t in _DIGIT_PLACES for t in takewhile(".".__ne__, mantissa)) or 1
    power = number.adjusted() // step * step if number else 0
    places = sum(token in _DIGIT_PLACES for token in mantissa) - step
    power += step * (round(float(number.scaleb(-power)), places) >= 10**step)
    sign = "-" if power < 0 else tokens[mark][1].strip("-")
    exponent = _fill(str(abs(power)), tokens[mark + 1 :])
    return f"{_decimal(number.scaleb(-power), mantissa)}{tokens[mark][0]}{sign}{exponent}"


def _fraction(number: Decimal, tokens: Tokens) -> str:
    digits = [i for i, token in enumerate(tokens) if token in _DIGIT_PLACES or token.isdecimal()]
    above, _, below = "".join(tokens[digits[0] : digits[-1] + 1]).partition("/")
    if below.isdecimal() and int(below):
        numerator, denominator = round(number * int(below)), int(below)
    else:
        nearest = Fraction(number).limit_denominator(max(10 ** len(below) - 1, 1))
        numerator, denominator = nearest.as_integer_ratio()
    whole, rest = divmod(numerator, denominator) if above.strip("0#?") else (0, numerator)
    figure = f"{whole or ''} {rest}/{denominator}".strip() if rest else str(whole)
    before, after = tokens[: digits[0]], tokens[digits[-1] + 1 :]
    return "".join([*map(_literal, before), figure, *map(_literal, after)])


def _fill(digits: str, tokens: Tokens) -> str:
    """Digits take their places from the right, as in `0# ## ## ## ##`; the first takes the rest."""
    places = [index for index, token in enumerate(tokens) if token in _DIGIT_PLACES]
    texts = [_literal(token) if token != "," else "" for token in tokens]
    for index in reversed(places):
        taken = digits if index == places[0] else digits[-1] if digits else ""
        texts[index] = taken or ("0" if tokens[index] == "0" else "")
        digits = digits[:-1]
    return "".join(texts) + ("" if places else digits)


def _date(days: float, tokens: Tokens, days_after_epoch: int) -> str:
    decimals = tokens.count("0")  # Of a second.
    seconds, part_of_a_second = divmod(round(days * 86400 * 10**decimals), 10**decimals)
    digits = iter(str(part_of_a_second).zfill(decimals))
    # Excel counts a 29 February 1900 that never was.
    offset = days_after_epoch or int(days < 60)
    moment = _EPOCH + timedelta(days=offset, seconds=seconds)
    parts = [token.lower() for token in tokens if _DATE_PART.fullmatch(token)]
    hour = (moment.hour % 12 or 12) if "am/pm" in map(str.lower, tokens) else moment.hour
    neighbours = zip(["", *parts], parts, [*parts[1:], ""], strict=False)
    texts = []
    for token in tokens:
        if _DATE_PART.fullmatch(token):
            before, part, after = next(neighbours)
            is_minute = "h" in before or "s" in after
            texts.append(_date_part(part, moment, hour, is_minute, seconds))
        elif token == "0":
            texts.append(next(digits))
        else:
            texts.append(f"{moment:%p}" if token.lower() == "am/pm" else _literal(token))
    return "".join(texts).strip()


def _date_part(part: str, moment: datetime, hour: int, is_minute: bool, seconds: int) -> str:
    letter, length = part.strip("[")[0], len(part.strip("[]"))
    if part.startswith("["):
        return str(seconds // {"h": 3600, "m": 60, "s": 1}[letter]).zfill(length)
    if letter == "y":
        return f"{moment:%Y}" if length > 2 else f"{moment:%y}"
    if length > 2 and letter in "md":
        return moment.strftime(
            {"mmm": "%b", "ddd": "%a"}.get(part, "%B" if letter == "m" else "%A")
        )
    month_or_minute = moment.minute if is_minute else moment.month
    number = {"m": month_or_minute, "d": moment.day, "h": hour, "s": moment.second}[letter]
    return str(number).zfill(min(length, 2))


def _literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if token[0] in "[_*":  # a colour, or padding
        return ""
    return token.strip('"').removeprefix("\\")
