"""A spreadsheet stores dates, percentages and postcodes as bare numbers. This shows them.

What depends on the reader's country is left neutral: a decimal point, no thousands separator,
and ISO order for the dates that follow the system's setting.
"""

import re
from datetime import UTC, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache

BUILT_IN = {
    **dict.fromkeys((1, 3, 37, 38, 41), "0"),
    **dict.fromkeys((2, 4, 39, 40, 43), "0.00"),
    **dict.fromkeys((14, *range(27, 32), 36, *range(50, 59)), "yyyy-mm-dd"),
    9: "0%",
    10: "0.00%",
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
    47: "mm:ss",
}

_TOKEN = re.compile(
    r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|am/pm|y+|m+|d+|h+|s+|e[-+]|.', re.IGNORECASE
)
_NUMBER = re.compile(r"[-+]?(?:\d*+\.)?\d++(?:[eE][-+]?\d{1,3})?")
_DATE_PART = re.compile(r"y+|m+|d+|h+|s+|\[(?:h+|m+|s+)\]", re.IGNORECASE)
_DIGIT_PLACES = ("0", "#", "?")
_SYSTEM_DATE = re.compile(r"\[\$-(?:F800|x-sysdate)\]", re.IGNORECASE)
_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_DAYS_TO_1904 = 1462
_LAST_DAY = 2_957_000
_MOST_DIGITS = 15
_LONGEST_CODE = 255  # as in Excel

Tokens = tuple[str, ...]


def shown(stored: str, code: str, *, since_1904: bool = False) -> str:
    if not _NUMBER.fullmatch(stored):
        return stored
    # Beyond 15 digits lies binary noise, which the sheet hides too.
    number = Decimal(stored if stored.isdecimal() else f"{float(stored):.{_MOST_DIGITS}g}")
    tokens, is_date = _parse(code[:_LONGEST_CODE])
    if is_date and 0 <= number < _LAST_DAY:
        return _date(float(number), tokens, _DAYS_TO_1904 * since_1904)
    if is_date or not tokens or abs(number) >= 10**_MOST_DIGITS:
        return f"{number:f}"
    return "-" * (number < 0) + _figure(abs(number), tokens).strip()


@lru_cache(maxsize=1024)
def _parse(code: str) -> tuple[Tokens, bool]:
    """The format of positive numbers. No tokens, if the plain number is the safer thing to show."""
    tokens = _TOKEN.findall("yyyy-mm-dd" if _SYSTEM_DATE.search(code) else code)
    tokens = tokens[: tokens.index(";")] if ";" in tokens else tokens
    if any(map(_DATE_PART.fullmatch, tokens)):
        return tuple(tokens), True
    bare = "".join(token for token in tokens if token[0] not in '"\\')
    is_exotic = re.search(r"[eE][-+]|/|\[[<>=]|[0#],(?![0#])", bare)
    has_digits = re.search(r"[0#?]|general", re.sub(r"\[.*?\]", "", bare), re.IGNORECASE)
    return tuple(tokens) if has_digits and not is_exotic and code != "General" else (), False


def _figure(number: Decimal, tokens: Tokens) -> str:
    if not any(token in _DIGIT_PLACES for token in tokens):
        return "".join(f"{number:f}" if t.lower() == "general" else _literal(t) for t in tokens)
    point = tokens.index(".") if "." in tokens else len(tokens)
    whole_part, decimal_part = tokens[:point], tokens[point + 1 :]
    places = sum(token in _DIGIT_PLACES for token in decimal_part)
    scaled = (number * 100 if "%" in tokens else number).scaleb(places)
    rounded = scaled.to_integral_value(ROUND_HALF_UP).scaleb(-places)
    whole, _, decimals = f"{rounded:.{places}f}".partition(".")
    decimals = decimals.rstrip("0").ljust(decimal_part.count("0"), "0")
    suffix = "".join(_literal(token) for token in decimal_part if token not in _DIGIT_PLACES)
    return _fill(whole, whole_part) + (f".{decimals}" if decimals else "") + suffix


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
    seconds = round(days * 86400)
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
