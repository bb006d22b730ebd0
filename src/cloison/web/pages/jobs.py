import re

from starlette.responses import Response

from cloison.jobs import Schedule
from cloison.web.api import jobs
from cloison.web.api.shapes import Offset
from cloison.web.callers import Owning
from cloison.web.pages.frame import Page, page_router

_AT_A_TIME = re.compile(r"(?P<minute>\d\d?) (?P<hour>\d\d?) (?P<days>.+)")
_INTERVAL = re.compile(r"(?P<count>\d+) ?(?P<unit>[mhdw])")
_UNITS = {"m": "minute", "h": "hour", "d": "day", "w": "week"}
_WEEK = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_DAYS = {
    "* * *": "Every day",
    "* * mon-fri": "Every weekday",
    **{f"* * {day[:3].lower()}": f"Every {day}" for day in _WEEK},
    "1 * *": "On the first of each month",
}
"""By the last three fields of a cron expression."""
_NUMBERED_DAYS = {
    "* * 1-5": "* * mon-fri",
    **{f"* * {number}": f"* * {_WEEK[number - 1][:3].lower()}" for number in range(8)},
}

router = page_router("/p/{profile}/profile/jobs")


@router.get("")
def jobs_page(page: Page, visit: Owning, offset: Offset = 0) -> Response:
    return page(
        "profile/jobs.html",
        jobs=jobs.list_jobs(visit, offset),
        offset=offset,
        days=_DAYS,
        in_words=_in_words,
        in_fields=_in_fields,
        zone=visit.handles.clock.zone,
    )


def _in_fields(schedule: Schedule) -> tuple[str, str]:
    """The choice of days, and the time. One that the form cannot spell is chosen by its kind."""
    at = _AT_A_TIME.fullmatch(schedule.expression)
    if schedule.kind == "cron" and at:
        days = _NUMBERED_DAYS.get(at["days"], at["days"])
        if days in _DAYS:
            return days, f"{at['hour']:0>2}:{at['minute']:0>2}"
    return schedule.kind, ""


def _in_words(schedule: Schedule) -> str:
    kind, written = schedule.kind, schedule.expression
    days, time = _in_fields(schedule)
    if time:
        return f"{_DAYS[days]} at {time}"
    if kind == "every" and (interval := _INTERVAL.fullmatch(written)):
        count, unit = int(interval["count"]), _UNITS[interval["unit"]]
        return f"Every {unit}" if count == 1 else f"Every {count} {unit}s"
    return f"{kind.capitalize()} {written}"
