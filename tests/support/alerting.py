"""Simulated years for the alerts, and ways to damage what is known of them."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import cache

import numpy as np

from jobs.simulator.years import school
from trustcast.alerts import gaps
from trustcast.results.alerts import AlertState
from trustcast.state.in_memory import InMemoryYears
from trustcast.state.snapshot import LEAD

NOW = datetime(2027, 1, 6, 12, tzinfo=UTC)


@cache
def years(fault=None, learners=300, seed=0, **more):
    """A course's past year and its latest one, both over. A fault starts after week 12."""
    settings = {"courses": 1, "past_years": 1, "week": 60, "now": NOW} | more
    return list(
        InMemoryYears(school(fault=fault, learners=learners, seed=seed, **settings)).values()
    )


def gap_changes(year, past, seen=lambda now: now, borrowed=False):
    """(week, feed, symptom or how it was resolved) for each change. `seen` alters each snapshot."""
    state, changes = AlertState(), []
    for week in range(1, year.weeks + 1):
        before = set(state.gaps)
        resolved = gaps.watch(state, seen(year.as_of_week(week)), past, borrowed)
        new = {feed: gap.symptom for feed, gap in state.gaps.items() if feed not in before}
        changes += [(week, feed, word) for feed, word in (new | resolved).items()]
    return changes


def without_clicks(snapshot, first_day, last_day=10_000, rows=slice(None)):
    activity = snapshot.activity.copy()
    activity[rows, max(LEAD + first_day, 0) : LEAD + last_day] = 0
    return replace(snapshot, activity=activity)


def with_marks(snapshot, change, first_day, last_day=np.inf):
    hit = (snapshot.marked >= first_day) & (snapshot.marked < last_day)
    return replace(snapshot, mark=np.where(hit, change(snapshot.mark), snapshot.mark))
