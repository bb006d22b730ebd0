"""How close each episode is to the days that a message names."""

from collections.abc import Sequence
from datetime import date

import numpy as np
from numpy.typing import NDArray

from cloison.levels.banks.mirror import View
from cloison.levels.banks.ranking.cues import Cues
from cloison.text.dates import Period, periods

# People tell of a thing for days after it, and announce it a little before.
HALF_LIFE_AFTER, HALF_LIFE_BEFORE = 7, 2
# "Last month" may be about 8 May. "Last year" says too little to be.
VAGUEST_MENTION = 31

_NEGLIGIBLE_HALVINGS = 30


def closeness_in_time(view: View, cues: Cues) -> NDArray[np.float32]:
    """1 for an episode that is dated in a named period, or speaks of it; fading around it."""
    closeness = np.zeros(view.size, np.float32)
    days = view.table.day.astype(np.float32)
    mentioning, starts, ends = view.mentions.T
    for period in _meant(cues, last_day=int(view.table.day.max())):
        first, last = period.first.toordinal(), period.last.toordinal()
        halvings = np.maximum((days - last) / HALF_LIFE_AFTER, (first - days) / HALF_LIFE_BEFORE)
        np.maximum(closeness, np.exp2(-halvings.clip(0, _NEGLIGIBLE_HALVINGS)), out=closeness)
        precise = ends - starts < max(period.days, VAGUEST_MENTION)
        closeness[mentioning[precise & (starts <= last) & (ends >= first)]] = 1
    return closeness


def _meant(cues: Cues, last_day: int) -> Sequence[Period]:
    """Asked of a bank that ends years ago, "in June" is also its own last June."""
    if not last_day or not any(period.first.toordinal() > last_day for period in cues.periods):
        return cues.periods
    as_of_then = periods(cues.text, date.fromordinal(last_day))
    on_the_calendar = {_without_year(period) for period in cues.periods}
    same_dates = [period for period in as_of_then if _without_year(period) in on_the_calendar]
    return list(dict.fromkeys([*cues.periods, *same_dates]))


def _without_year(period: Period) -> tuple[int, int, int]:
    return period.first.month, period.first.day, period.last.month
