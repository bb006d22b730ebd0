from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from cloison.errors import InputError
from cloison.jobs import Schedule

ZONES = [
    ZoneInfo(name) for name in ("UTC", "Europe/Paris", "America/Santiago", "Australia/Lord_Howe")
]
moments = st.builds(
    lambda seconds, zone: datetime.fromtimestamp(seconds, zone),
    st.integers(1_760_000_000, 1_860_000_000),
    st.sampled_from(ZONES),
)
FIELDS = [
    "*", "0", "1", "30", "31", "2", "*/0", "*/7", "5-1", "mon", "L", "5L", "1#6", "LW", ",", "²",
    "9" * 5000,
]  # fmt: skip
schedules = st.one_of(
    st.builds(
        Schedule,
        st.just("cron"),
        st.lists(st.sampled_from(FIELDS) | st.just("*"), min_size=5, max_size=5).map(" ".join),
    ),
    st.builds(Schedule, st.just("every"), st.text("019mhdw -", max_size=8)),
    st.builds(
        Schedule, st.just("once"), st.datetimes(timezones=st.sampled_from([None, *ZONES])).map(str)
    ),
)


@given(schedules, moments)
@example(Schedule("once", "9999-12-31 23:59:00-05:00"), datetime(2026, 1, 1, tzinfo=UTC))
@example(Schedule("once", "0001-01-01"), datetime(2026, 1, 1, tzinfo=UTC))
def test_any_schedule_gives_a_later_time_or_is_refused_by_name(schedule, now):
    try:
        due, refusal = schedule.after(now, now), schedule.expression
    except InputError as error:
        due, refusal = None, str(error)
    assert schedule.expression in refusal
    assert due is None or due.timestamp() > now.timestamp()


@given(st.integers(0, 59), st.integers(0, 23), st.integers(0, 6), moments)
def test_a_weekly_time_is_the_first_that_a_calendar_gives(minute, hour, weekday, now):
    days = (
        now.replace(hour=hour, minute=minute, second=0, fold=0) + timedelta(n) for n in range(9)
    )
    due = next(d for d in days if d.isoweekday() % 7 == weekday and d.timestamp() > now.timestamp())
    found = Schedule("cron", f"{minute} {hour} * * {weekday}").after(now, now)
    is_skipped = datetime.fromtimestamp(due.timestamp(), due.tzinfo) != due
    assert 0 <= due.timestamp() - found.timestamp() <= 3600 * is_skipped


@given(st.integers(1, 5000), moments, moments)
def test_an_interval_keeps_its_beat_whatever_the_clocks_do(minutes, origin, now):
    due = Schedule("every", f"{minutes}m").after(now, origin).timestamp()
    assert (due - origin.timestamp()) % (60 * minutes) == 0
    assert 0 < due - now.timestamp() <= 60 * minutes


@pytest.mark.parametrize("minute", ["9" * 5000, "²"], ids=["endless", "superscript"])
def test_a_cron_field_that_is_no_number_is_refused(work, minute):
    with pytest.raises(InputError, match="not a cron schedule"):
        work.handles().jobs.add("brief", "Sum up", Schedule("cron", f"{minute} 9 * * *"))
