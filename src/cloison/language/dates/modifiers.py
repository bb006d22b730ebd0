"""What the words around a date make of it: a part of it, a day beside it, or one end of a range."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from cloison.language.dates.period import (
    SATURDAY,
    Period,
    ReferenceDay,
    Tense,
    days_from,
    if_on_the_calendar,
    unit_at,
    weekday_beside,
)
from cloison.language.dates.phrases import COUNT, UNIT, DateMention, Match, away
from cloison.language.patterns import LazyPattern

_LONGEST_LEAD = 60
_THIRDS = {"early": 0, "start": 0, "beginning": 0, "mid": 1, "late": 2, "end": 2}
_RANKS = {"first": 0, "second": 1, "third": 2, "fourth": 3, "last": -1}
_RANK = rf"(?P<rank> {'|'.join(_RANKS)} | [1-4]th )"

_OPENS_RANGE = LazyPattern(r"\ between (?:\ the)? $")
_AND = LazyPattern(r"\ and (?:\ the)?")
_TO = LazyPattern(r"\ (?: (?:until\ )?to | until | a | [-–] ) (?:\ the)?")
_OPENS_SPAN = LazyPattern(r"(?: ^ | \ (?:from|of|since|[,:(]) ) (?:\ the)? $")


@dataclass(frozen=True)
class _Reading:
    """A mention and its modifier. `lead` is the text between the mention before and them."""

    mention: DateMention
    lead: str
    modify: Callable[[Period], Period]

    def periods(self, anchor: ReferenceDay | None = None) -> list[Period]:
        with if_on_the_calendar():
            return [self.modify(period) for period in self.mention.periods(anchor)]
        return []


def apply(sentence: str, mentions: list[DateMention]) -> Iterator[Period]:
    readings = list(_readings(sentence, mentions))[::-1]
    while readings:
        reading = readings.pop()
        if readings and (span := _range(reading, readings[-1])):
            readings.pop()
            yield span
        else:
            yield from reading.periods()


def _readings(sentence: str, mentions: list[DateMention]) -> Iterator[_Reading]:
    previous_end = 0
    for mention in mentions:
        start = mention.match.start()
        yield _reading(mention, sentence[max(previous_end, start - _LONGEST_LEAD) : start])
        previous_end = mention.match.end()


def _reading(mention: DateMention, lead: str) -> _Reading:
    for pattern, modifier in _MODIFIERS:
        if match := pattern.search(lead):
            return _Reading(mention, lead[: match.start()], partial(modifier, match))
    return _Reading(mention, lead, lambda period: period)


def _range(opening: _Reading, closing: _Reading) -> Period | None:
    is_between = _AND.fullmatch(closing.lead) and _OPENS_RANGE.search(opening.lead)
    is_from_to = _TO.fullmatch(closing.lead) and _OPENS_SPAN.search(opening.lead)
    if not (is_between or is_from_to):
        return None
    starts, ends = opening.periods(), closing.periods()
    if not starts or not ends:
        return None
    # An end that leaves its year or week unsaid takes it from the other.
    if opening.mention.is_open_ended:
        starts = opening.periods(ReferenceDay(ends[0].last, Tense.PAST))
    elif closing.mention.is_open_ended:
        ends = closing.periods(ReferenceDay(starts[0].first, Tense.FUTURE))
    spans = (Period(start.first, end.last) for start in starts for end in ends)
    return next((span for span in spans if span.days > 0), None)


def _share(period: Period, index: int, shares: int) -> Period:
    if period.days < shares:
        return period
    skipped, reached = (period.days * edge // shares for edge in (index, index + 1))
    return days_from(period.first + timedelta(skipped), reached - skipped)


def _third(match: Match, period: Period) -> Period:
    return _share(period, _THIRDS[match["part"] or match["edge"]], 3)


def _half(match: Match, period: Period) -> Period:
    return _share(period, 0 if match["rank"] in ("first", "1th") else 1, 2)


def _ranked(match: Match, period: Period) -> Period:
    """The second week, the last Friday or the first weekend of the period."""
    rank = _RANKS[match["rank"]] if match["rank"] in _RANKS else int(match["rank"][0]) - 1
    unit, count = match["unit"], int(match["count"] or 1)
    if unit in ("day", "week"):
        length = count * (7 if unit == "week" else 1)
        skipped = period.days - length if rank < 0 else rank * length
        return days_from(period.first + timedelta(skipped), length)
    if unit and unit != "weekend":
        return unit_at(unit, period.last) if rank < 0 else unit_at(unit, period.first, rank)
    weekday = SATURDAY if unit else int(match["weekday"])
    if rank < 0:
        day = weekday_beside(weekday, period.last + timedelta(1), -1).first
    else:
        day = weekday_beside(weekday, period.first + timedelta(7 * rank - 1), 1).first
    return unit_at(unit or "day", day)


def _beside(match: Match, period: Period) -> Period:
    """The week before it, two days after it, the Friday before it."""
    direction, edge = (-1, period.first) if match["side"] == "before" else (1, period.last)
    unit = match["unit"]
    if match["weekday"]:
        return weekday_beside(int(match["weekday"]), edge, direction)
    if unit == "weekend":
        nearest = weekday_beside(SATURDAY + (direction < 0), edge, direction).first
        further = int(match["count"]) - 1 if (match["count"] or "").isdigit() else 0
        return unit_at(unit, nearest, direction * further)
    if unit == "week" and not match["count"]:
        return days_from(edge + timedelta(1 if direction > 0 else -7), 7)
    return away(unit, match["count"] or "1", edge, direction)


def _around(match: Match, period: Period) -> Period:
    """The week of the 8th."""
    return unit_at(match["unit"], period.first) if period.days == 1 else period


def _before_mention(pattern: str) -> LazyPattern:
    return LazyPattern(rf"(?:\ the)? \ (?:{pattern}) (?:\ the)? $")


_UNIT_OR_WEEKDAY = rf"(?: {UNIT} s? | W(?P<weekday>\d) )"
_MODIFIERS: tuple[tuple[LazyPattern, Callable[[Match, Period], Period]], ...] = (
    (
        _before_mention(r"""(?: (?P<part>early|mid|late) (?:\ of|\ in)?
            | (?P<edge>start|beginning|end)\ of ) (?:\ the\ month\ of)?"""),
        _third,
    ),
    (_before_mention(rf"{_RANK} \ (?:half|moitie|quinzaine) \ of"), _half),
    (
        _before_mention(rf"{_RANK} \ (?:(?P<count>[1-9])\ )? {_UNIT_OR_WEEKDAY} \ (?:of|in)"),
        _ranked,
    ),
    (
        _before_mention(rf"(?:{COUNT}\ |last\ )? {_UNIT_OR_WEEKDAY} \ (?P<side>before|after)"),
        _beside,
    ),
    (_before_mention(r"(?P<unit>weekend|week) \ of"), _around),
)
