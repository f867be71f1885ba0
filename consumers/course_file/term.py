"""When a course ran, from the days on which its learners were active."""

from collections import Counter
from collections.abc import Collection
from datetime import date, timedelta

import numpy as np

Visits = Collection[tuple[date, str]]  # who was active on which day
_BUSY_SHARE = 1 / 3  # of the learners of the busiest week
_RUSH_DAYS = 3  # everyone looks in when a course opens, whether or not teaching has begun
_LONGEST_PREVIEW_DAYS = 35
_TERM_WEEKS = (4, 8)  # the busier of these spans gives the level of activity to expect of term
_TERM_SHARE = 0.87
_STANDARD_ERRORS = 2


def monday(day: date) -> date:
    return day - timedelta(day.weekday())


def busy_weeks(visits: Visits) -> list[date]:
    """The Mondays of the weeks in which a good share of the learners were active."""
    weekly = Counter(week for week, _ in {(monday(day), who) for day, who in visits})
    least = _BUSY_SHARE * max(weekly.values(), default=0)
    return sorted(week for week, count in weekly.items() if count >= least)


def first_week(visits: Visits, opened: date, first_due: date | None) -> date:
    """The Monday on which teaching began, in a course whose first busy week is `opened`.

    A course is often open for some weeks before, in which learners come on fewer days.
    """
    daily = np.bincount([(day - opened).days for day, _ in visits if day >= opened])
    weekly = np.convolve(daily, np.ones(7), "valid")  # visits in the seven days from each day
    settled = int(np.argmax(daily >= _BUSY_SHARE * daily[:7].max())) + _RUSH_DAYS
    latest = min(_LONGEST_PREVIEW_DAYS, len(weekly) - 8)
    latest = min(latest, (first_due - opened).days - 7) if first_due else latest

    def term_level(day: int) -> float:
        return max(float(np.median(weekly[day + 7 :][: 7 * weeks])) for weeks in _TERM_WEEKS)

    if settled >= latest:
        return opened
    level = term_level(settled)
    if weekly[settled] >= min(_TERM_SHARE * level, level - _STANDARD_ERRORS * np.sqrt(level)):
        return opened
    days = range(settled, latest)
    begun = next((day for day in days if weekly[day] >= _TERM_SHARE * term_level(day)), None)
    return monday(opened + timedelta(begun + 3)) if begun else opened  # the nearest Monday
