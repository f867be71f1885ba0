"""Small simulated years to replay, variants of their events, and scores for the result."""

from datetime import UTC, datetime
from functools import cache

import numpy as np
import pandas as pd

from jobs.replay.run import replay
from jobs.simulator.years import school
from tests.support.events import batch_of
from trustcast.course.options import CourseOptions
from trustcast.events import export
from trustcast.events.batch import YearId
from trustcast.state.in_memory import InMemoryYears

NOW = datetime(2026, 12, 20, tzinfo=UTC)


@cache
def _events(**how):
    small = {"courses": 1, "learners": 150, "weeks": 12, "past_years": 1, "fault": None, "week": 30}
    return [each for batch in school(now=NOW, **small | how) for each in export.events(batch)]


def simulated(**how):
    """The events of a school whose latest year has closed, as dictionaries that can be changed."""
    return [dict(each) for each in _events(**how)]


def latest(events, course="physics"):
    return max(YearId(each["course"], each["year"]) for each in events if each["course"] == course)


def years_of(events, **options):
    return InMemoryYears([batch_of(events)], lambda _: CourseOptions(**options))


def replayed(events, *, explain=False, **options):
    return replay(years_of(events, **options), latest(events), explain=explain, now=NOW)


@cache
def plain():
    return replayed(simulated(), explain=True)


def scored(done):
    """Every prediction, with its `week`, `average`, `actual` and `brier`."""
    rows = pd.concat(week.predictions.assign(week=week.week) for week in done.weeks)
    rows = rows.merge(done.realised.outcomes, on="learner")
    classes = np.array(done.year.grading.classes)
    truth = rows.actual.to_numpy()[:, None] == classes
    return rows.assign(brier=((rows[[f"p_{c}" for c in classes]] - truth) ** 2).sum(axis=1))


def held(rows):
    """How often the sets of classes, and the intervals of grades, held the truth."""
    pairs = zip(rows.actual, rows.could_be, strict=True)
    sets = np.mean([actual in could_be.split("|") for actual, could_be in pairs])
    return sets, rows.average.round(9).between(rows.grade_low, rows.grade_high).mean()


def assert_same(first, second):
    for one, other in zip(first, second, strict=True):
        pd.testing.assert_frame_equal(one.predictions, other.predictions, check_exact=True)
        pd.testing.assert_frame_equal(one.trust, other.trust, check_exact=True)
        pd.testing.assert_frame_equal(one.risks, other.risks, check_exact=True)
        assert (one.training, one.alerts) == (other.training, other.alerts)
