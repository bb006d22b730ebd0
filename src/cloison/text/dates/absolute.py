"""Phrases that point at the calendar: 2023-05-08, "May 8th", « en mai », "summer 2023"."""

from collections.abc import Callable
from datetime import date
from functools import partial

from cloison.text.dates.period import Anchor, Period, if_on_the_calendar, months_from, one_day
from cloison.text.dates.phrase import Match, direction_of, phrase

_CENTURY_OF_SHORT_YEARS = 2000

_NO_UNIT = r"""(?! \ (?: [€$£%] | euros? | eur | usd | dollars? | [kmg]i?[bo] | ms | [km]?m | kg
    | px | rpm | mhz | days | weeks | months | years | h | hours | heures | minutes | words | mots
    | lines | lignes | tokens | bytes | octets | bits | char\w* | caracteres | pages | steps
    | people | personnes | users | files | fichiers | times | fois | \d{3} ) \ )"""
_FOUR_DIGITS = r"(?:19|20)\d\d"
_YEAR = rf"(?P<year> {_FOUR_DIGITS} ) {_NO_UNIT}"
_ITS_YEAR = rf"""(?: \ (?:,\ |of\ )? {_YEAR}
    | \ (?:of\ )? (?P<relative_year> (?:last|this|next)\ year | the\ year\ (?:last|next) )
    | \ (?P<side> last | next ) (?!\ (?:week|month|night|time|to)) )?"""
_WEEKDAY = r"(?: W\d\ (?:,\ )? (?:the\ )? )?"
_MONTH = r"M(?P<month> \d+ )"
_MONTH_OR_SEASON = r"(?P<kind> [MS] ) (?P<month> \d+ )"
_DAYS = r"""(?P<day> [0-3]?\d | first ) (?:th)?
    (?: (?: \ (?:to|and|until|[-–]) (?:\ the)? \ | - ) (?P<until> [0-3]?\d ) (?:th)? )?"""

# A bare year or month is a date only after one of these: not in "port 2022" or "thanks, June".
_BEFORE_A_YEAR = """in, en, since, during, until, before, after, year, early, mid, late, as of,
    start of, beginning of, end of, early of, mid of, late of, half of, week of, month of,
    quarter of, weekend of, day of"""
_BEFORE_A_MONTH = f"{_BEFORE_A_YEAR}, of, to, a, by, for, from, between, and, around, ici"


def _dated(match: Match, anchor: Anchor, in_year: Callable[[int], Period]) -> list[Period]:
    """Settle the year from what the phrase says of it, or else from the anchor."""
    said, today = match.groupdict(), anchor.today
    if said["year"]:
        return [in_year(int(said["year"]))]
    if said["relative_year"]:
        return [in_year(today.year + direction_of(said["relative_year"]))]
    side = said["side"] or said.get("lead")
    if not side:
        return anchor.yearly(in_year)
    around = [in_year(today.year + offset) for offset in (-1, 0, 1, 2)]
    if side == "last":
        return [period for period in around if period.last < today][-1:]
    if side == "next":
        return [period for period in around if period.first > today][:1]
    return anchor.choose([p for p in around if today.year in (p.first.year, p.last.year)])


def _days_of(month: int, first: int, last: int, year: int) -> Period:
    return Period(date(year, month, first), date(year, month, last))


def _iso_day(match: Match, _: Anchor) -> list[Period]:
    return [one_day(date(int(match["year"]), int(match["month"]), int(match["day"])))]


def _numeric_month(match: Match, _: Anchor) -> list[Period]:
    return [months_from(int(match["year"]), int(match["month"]))]


def _numeric_day(match: Match, anchor: Anchor) -> list[Period]:
    one, other, year = int(match["one"]), int(match["other"]), match.groupdict().get("year")
    readings: list[Period] = []
    for day, month in ((one, other), (other, one)):
        in_year = partial(_days_of, month, day, day)
        with if_on_the_calendar():
            readings += [in_year(_full_year(year))] if year else anchor.yearly(in_year)
    return readings


def _full_year(written: str) -> int:
    return int(written) + (_CENTURY_OF_SHORT_YEARS if len(written) == 2 else 0)


def _days_of_month(match: Match, anchor: Anchor) -> list[Period]:
    first = 1 if match["day"] == "first" else int(match["day"])
    last = max(first, int(match["until"] or first))
    return _dated(match, anchor, partial(_days_of, int(match["month"]), first, last))


def _month_or_season(match: Match, anchor: Anchor) -> list[Period]:
    month, length = int(match["month"]), 1 if match["kind"] == "M" else 3
    # Most of "winter 2023" is in 2023 if it opens in the December before.
    opening = 0 if (month, length) == (12, 3) else month
    return _dated(match, anchor, lambda year: months_from(year, opening, length))


def _quarter(match: Match, _: Anchor) -> list[Period]:
    return [months_from(int(match["year"]), 3 * int(match["quarter"]) - 2, 3)]


def _years(match: Match, _: Anchor) -> list[Period]:
    last = int(match["year"])
    first = int(match.groupdict().get("since", last))
    return [Period(date(first, 1, 1), date(last, 12, 31))] if first <= last else []


PHRASES = (
    phrase(
        _iso_day,
        rf"""{_WEEKDAY} (?P<year>{_FOUR_DIGITS}) (?P<mark>[-/]) (?P<month>\d\d?) (?P=mark)
            (?P<day>\d\d?) (?:t\d\S*)?""",
        clues="- /",
    ),
    phrase(
        _numeric_day,
        rf"""(?<!version\ ) {_WEEKDAY} (?P<one>\d\d?) (?: / | (?P<mark>[-.]) (?=\d\d.\d{{4}}) )
            (?P<other>\d\d?) (?(mark)(?P=mark)|/) (?P<year> {_FOUR_DIGITS} | \d\d )""",
        clues="- / .",
    ),
    phrase(
        _numeric_day,
        r"(?P<one>\d\d) / (?P<other> 0\d | 1[0-2] )",
        clues="/",
        after="the, on, W0, W1, W2, W3, W4, W5, W6",
    ),
    phrase(_numeric_month, rf"(?P<month> 0[1-9] | 1[0-2] ) / {_YEAR}", clues="/"),
    phrase(_numeric_month, rf"{_YEAR} - (?P<month>0[1-9]|1[0-2])", clues="-", after=_BEFORE_A_YEAR),
    phrase(_days_of_month, rf"{_WEEKDAY} {_DAYS} \ (?:of\ )? {_MONTH} {_ITS_YEAR}", clues="M"),
    phrase(
        _days_of_month,
        rf"{_WEEKDAY} {_MONTH} \ (?:the\ )? {_DAYS} (?=\ ) {_NO_UNIT} (?!\ M) {_ITS_YEAR}",
        clues="M",
    ),
    phrase(
        _month_or_season,
        rf"{_MONTH_OR_SEASON} {_ITS_YEAR} (?(year) | (?(side) | (?(relative_year) | (?!) )))",
        clues="M S",
    ),
    phrase(
        _month_or_season,
        rf"(?P<lead> last | this | next ) \ {_MONTH_OR_SEASON} (?!\ \d\d?(?:th)?\ ) {_ITS_YEAR}",
        clues="M S",
    ),
    phrase(
        _month_or_season,
        rf"(?:the\ (?=S))? {_MONTH_OR_SEASON} (?!\ s\ ) {_ITS_YEAR}",
        clues="M S",
        after=_BEFORE_A_MONTH,
    ),
    phrase(_quarter, rf"[qt](?P<quarter>[1-4]) \ {_YEAR}", clues="19 20"),
    phrase(
        _years,
        rf"(?P<since>{_FOUR_DIGITS}) (?: \ (?:and|to|a|[-–])\ | - ) {_YEAR}",
        clues="19 20",
        after="between, from, of, in, en",
    ),
    phrase(_years, _YEAR, clues="19 20", after=_BEFORE_A_YEAR),
)
