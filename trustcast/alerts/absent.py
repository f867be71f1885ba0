"""Feeds that have sent nothing at all, although the course's past or its plan expects them."""

from collections.abc import Sequence

import numpy as np

from trustcast.alerts.baseline import past_histories
from trustcast.alerts.feed_history import FeedHistory
from trustcast.arrays import Floats
from trustcast.state import Snapshot

REACH = 0.25  # a year has a feed from the day on which it has reached this share of its learners
SLACK_DAYS = {"submissions": 14, "marks": 14, "activity": 3}  # how much later is not yet a fault
FIRST_MARKS_DAYS = 28  # after the first due date, where there is no past year to go by


def absent_feeds(now: Snapshot, past: Sequence[Snapshot]) -> list[str]:
    """The feeds that are wholly absent from `now`. Other courses' years in `past` are not used."""
    return list(expected_weeks(now, past))


def expected_weeks(now: Snapshot, past: Sequence[Snapshot]) -> dict[str, int]:
    """For each absent feed, the week in which it should have begun."""
    present = {
        "submissions": not np.isnan(now.submitted).all(),
        "marks": not np.isnan(now.marked).all(),
        "activity": now.seen.any(),
    }
    enrolled = np.isnan(now.left)
    if all(present.values()) or not enrolled.any():
        return {}
    own = [each for each in past if each.name.course == now.name.course and each.name != now.name]
    years, current = past_histories(own), FeedHistory.of(now, enrolled)
    if not years:
        expected = _reached(current.start) + _first_due(current)
        no_work = not present["marks"] and not present["submissions"]
        overdue = no_work and current.day > expected + FIRST_MARKS_DAYS
        return {"marks": current.week_of(expected)} if overdue else {}
    weeks = {}
    for feed, slack in SLACK_DAYS.items():
        # A feed that the latest year lacked has been given up.
        if present[feed] or np.isinf(_first_day(years[-1], feed)):
            continue
        days = np.array([_expected_day(current, year, feed) for year in years])
        expected = _reached(current.start) + days[np.isfinite(days)].max()
        if current.day > expected + slack:
            weeks[feed] = current.week_of(expected)
    return weeks


def _expected_day(current: FeedHistory, past: FeedHistory, feed: str) -> float:
    """When one past year leads one to expect a feed, in term days from a learner's start."""
    day = _first_day(past, feed)
    if feed == "activity":
        return day + past.period  # a total comes at the end of its period
    due, past_due = _first_due(current), _first_due(past)
    return float(np.nanmax([day, due, day + due - past_due]))  # the first work may be due later


def _first_day(year: FeedHistory, feed: str) -> float:
    """When a year's feed began, in term days from a learner's start; infinite if it never did."""
    if feed == "activity":
        first = np.where(
            year.visits.any(axis=1), (year.visits.cumsum(axis=1) == 0).sum(axis=1), np.nan
        )
    elif feed == "marks":
        first = np.fmin.reduce(year.marked, axis=1, initial=np.nan)
    else:
        first = year.submitted
    return max(_reached(first - year.start), 0)


def _first_due(year: FeedHistory) -> float:
    """The first stated due date, in term days from a learner's start; NaN if there is none."""
    stated = np.where(year.due != year.end[:, None], year.due, np.nan)
    day = _reached(np.fmin.reduce(stated, axis=1, initial=np.nan) - year.start)
    return day if np.isfinite(day) else np.nan


def _reached(days: Floats) -> float:
    """The day by which a share REACH of these days have come. NaN is a day that never comes."""
    return float(np.sort(np.where(np.isnan(days), np.inf, days))[int(REACH * (len(days) - 1))])
