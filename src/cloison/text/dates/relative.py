"""Phrases that count from today: "yesterday", « mardi dernier », "3 weeks ago"."""

from datetime import date, timedelta

from cloison.text.dates.period import (
    Anchor,
    Period,
    Tense,
    days_from,
    one_day,
    unit_at,
    weekday_beside,
)
from cloison.text.dates.phrase import Match, direction_of, phrase

UNIT = r"(?P<unit> day | weekend | week | month | quarter | year )"
COUNT = r"(?P<count> \d{1,3} | an? | (?:a\ )?few | (?:a\ )?couple(?:\ of)? )"

# Nobody who says "two weeks ago" means exactly fourteen days.
_MARGIN_OF_WEEKS = timedelta(3)
_VAGUE_COUNTS = {"few": (2, 5), "couple": (2, 3), "a": (1, 1), "an": (1, 1)}
_DAYS_IN = {"day": 1, "week": 7, "weekend": 7, "month": 30, "quarter": 91, "year": 365}
_NAMED_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}

_UNITS = "day week month quarter year"
_WEEKDAY = r"W(?P<weekday>\d)"
_SIDE = r"(?:last|next)"
# "The last week of May" and "the last Friday before the 8th" are for `modifiers`.
_FROM_TODAY = r"(?! s? \ (?:of|before|after) \ (?:the\ )? (?:[MS]?\d|month|year) )"


def away(unit: str, count: str, day: date, direction: int) -> Period:
    """What lies so many units before (-1) or after (+1) the day."""
    earliest, latest = sorted(direction * bound for bound in _bounds(count))
    if unit == "week":
        first, last = day + timedelta(weeks=earliest), day + timedelta(weeks=latest)
        return Period(first - _MARGIN_OF_WEEKS, last + _MARGIN_OF_WEEKS)
    return Period(unit_at(unit, day, earliest).first, unit_at(unit, day, latest).last)


def _bounds(count: str) -> tuple[int, int]:
    if count.isdigit():
        return int(count), int(count)
    return _VAGUE_COUNTS[count.removesuffix(" of").split()[-1]]


def _named_day(match: Match, anchor: Anchor) -> list[Period]:
    offset = _NAMED_DAYS[match["day"]] * (2 if match["further"] else 1)
    return [unit_at("day", anchor.today, offset)]


def _part_of_day(match: Match, anchor: Anchor) -> list[Period]:
    return [unit_at("day", anchor.today, direction_of(match[0]))]


def _adjacent_unit(match: Match, anchor: Anchor) -> list[Period]:
    unit, direction = match["unit"], direction_of(match[0])
    if unit == "weekend" and direction == 0:
        # The coming one, unless the sentence is in the past.
        is_over = anchor.tense is Tense.PAST and anchor.today not in unit_at(unit, anchor.today)
        direction = -1 if is_over else 0
    return [unit_at(unit, anchor.today, direction)]


def _ago(match: Match, anchor: Anchor) -> list[Period]:
    return [away(match["unit"], match["count"], anchor.today, -1)]


def _from_now(match: Match, anchor: Anchor) -> list[Period]:
    if anchor.tense is Tense.PAST:  # "I built it in three days" is a duration.
        return []
    return [away(match["unit"], match["count"], anchor.today, 1)]


def _stretch(match: Match, anchor: Anchor) -> list[Period]:
    """The last three weeks run up to today, and the next three run from it."""
    length = _bounds(match["count"])[1] * _DAYS_IN[match["unit"]]
    first = anchor.today - timedelta(length if direction_of(match[0]) < 0 else 0)
    return [days_from(first, length + 1)]


def _adjacent_weekday(match: Match, anchor: Anchor) -> list[Period]:
    return [weekday_beside(int(match["weekday"]), anchor.today, direction_of(match[0]))]


def _weekday_of_week(match: Match, anchor: Anchor) -> list[Period]:
    monday = unit_at("week", anchor.today, direction_of(match[0])).first
    return [unit_at("day", monday, int(match["weekday"]))]


def _weekday(match: Match, anchor: Anchor) -> list[Period]:
    weekday, today = int(match["weekday"]), anchor.today
    if weekday == today.weekday() and anchor.tense is not Tense.FUTURE:
        return [one_day(today)]
    return anchor.choose([weekday_beside(weekday, today, direction) for direction in (-1, 1)])


PHRASES = (
    phrase(
        _named_day,
        r"""(?P<further> (?:day\ )? (?: before(?=\ yesterday) | after(?=\ tomorrow) ) \ )?
            (?P<day> yesterday | today | tomorrow )""",
        clues="yesterday today tomorrow",
    ),
    phrase(
        _part_of_day,
        r"last\ night | night\ last | this\ (?:after\ )? (?:daytime|night)",
        clues="night daytime",
    ),
    phrase(
        _adjacent_unit,
        rf"(?: (?:this\ )?{_SIDE} | this ) \ (?!day) {UNIT} {_FROM_TODAY}",
        clues=_UNITS,
    ),
    phrase(_adjacent_unit, rf"the\ (?!day) {UNIT} \ {_SIDE}", clues=_UNITS),
    phrase(
        _adjacent_unit,
        rf"the\ (?!day) {UNIT} (?!\ of\ )",
        clues=_UNITS,
        after="start of, beginning of, end of, early of, mid of, late of",
    ),
    phrase(_adjacent_unit, r"the\ (?P<unit>weekend) (?!\ of\ )", clues="weekend", after="over"),
    phrase(_ago, rf"{COUNT} \ {UNIT} s? \ (?:ago|back)", clues="ago back"),
    phrase(_ago, rf"y\ a\ (?:environ\ |presque\ |deja\ )? {COUNT} \ {UNIT} s?", clues=_UNITS),
    phrase(_from_now, rf"{COUNT} \ {UNIT} s? (?!\ ago)", clues=_UNITS, after="in, ici"),
    phrase(_from_now, rf"{COUNT} \ {UNIT} s? \ from\ now", clues="now"),
    phrase(_stretch, rf"{_SIDE} \ {COUNT} \ {UNIT} {_FROM_TODAY} s?", clues=_UNITS),
    phrase(
        _stretch, rf"{COUNT} \ {_SIDE} \ {UNIT} {_FROM_TODAY} s?", clues=_UNITS, after="this, the"
    ),
    phrase(_adjacent_weekday, rf"{_SIDE} \ {_WEEKDAY} {_FROM_TODAY} (?!\ (?:,\ )?M)", clues="W"),
    phrase(_adjacent_weekday, rf"{_WEEKDAY} \ {_SIDE}", clues="W"),
    phrase(
        _weekday_of_week,
        rf"{_WEEKDAY} \ (?:of\ )? (?: (?:{_SIDE}|this)\ week | the\ week\ {_SIDE} )",
        clues="W",
    ),
    # « le mardi » and "every Tuesday" are habits.
    phrase(
        _weekday,
        rf"(?<!the\ ) (?<!every\ ) (?<!each\ ) (?<!chaque\ ) {_WEEKDAY} {_FROM_TODAY}",
        clues="W",
    ),
)
