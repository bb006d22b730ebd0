"""Calendar arithmetic on spans of whole days."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from datetime import date, timedelta
from enum import Enum

SATURDAY = 5
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_LONGEST_WAIT_FOR_LEAP_DAY = 8


@dataclass(frozen=True, order=True)
class Period:
    """From `first` to `last`, both included."""

    first: date
    last: date

    def __contains__(self, day: date) -> bool:
        return self.first <= day <= self.last

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    def distance(self, day: date) -> int:
        """How many days outside the period the day falls: 0 inside it."""
        return max((self.first - day).days, (day - self.last).days, 0)


class Tense(Enum):
    PAST = "past"
    UNKNOWN = "unknown"
    FUTURE = "future"


@dataclass(frozen=True)
class ReferenceDay:
    """The day from which a sentence is read, and which way it looks."""

    today: date
    tense: Tense = Tense.UNKNOWN

    def choose(self, candidates: list[Period]) -> list[Period]:
        """The one candidate that is most likely meant, if there is any."""
        return [min(candidates, key=self._unlikeliness)] if candidates else []

    def yearly(self, in_year: Callable[[int], Period]) -> list[Period]:
        """The likeliest occurrence of something that comes back each year."""
        for reach in (1, _LONGEST_WAIT_FOR_LEAP_DAY):
            candidates = []
            for year in range(self.today.year - reach, self.today.year + reach + 1):
                with if_on_the_calendar():
                    candidates.append(in_year(year))
            if len(candidates) > 1:
                break
        return self.choose(candidates)

    def _unlikeliness(self, period: Period) -> tuple[bool, int]:
        too_late = self.tense is Tense.PAST and period.first > self.today
        too_early = self.tense is Tense.FUTURE and period.last < self.today
        return too_late or too_early, period.distance(self.today)


def if_on_the_calendar() -> AbstractContextManager[None]:
    """31 February and "9000 years ago" are not faults: they are words that name no day."""
    return suppress(ValueError, OverflowError)


def one_day(day: date) -> Period:
    return Period(day, day)


def days_from(first: date, count: int) -> Period:
    return Period(first, first + timedelta(count - 1))


def months_from(year: int, month: int, count: int = 1) -> Period:
    """Whole months. `month` may run over either end of the year."""
    return Period(_first_of(year, month), _first_of(year, month + count) - timedelta(1))


def unit_at(unit: str, day: date, offset: int = 0) -> Period:
    """The day, week, weekend, month, quarter or year that is `offset` of them away from `day`."""
    if unit == "day":
        return one_day(day + timedelta(offset))
    if months := _MONTHS_IN.get(unit):
        opening_month = day.month - (day.month - 1) % months
        return months_from(day.year, opening_month + offset * months, months)
    monday = day + timedelta(7 * offset - day.weekday())
    return days_from(monday, 7) if unit == "week" else days_from(monday + timedelta(SATURDAY), 2)


def weekday_beside(weekday: int, day: date, direction: int) -> Period:
    """The closest such weekday strictly before (-1) or after (+1) the day."""
    gap = (direction * (weekday - day.weekday())) % 7 or 7
    return one_day(day + timedelta(direction * gap))


def _first_of(year: int, month: int) -> date:
    years, month_index = divmod(month - 1, 12)
    return date(year + years, month_index + 1, 1)
