"""The realised view after one corrected outcome, beside a full recomputation."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.measuring import Row, seconds
from jobs.replay.run import replay
from jobs.simulator.years import school
from trustcast.state.in_memory import InMemoryYears
from trustcast.step import realise
from trustcast.trust.tally import one_hot
from trustcast.trust.views import realised_rows
from trustcast.trust.weekly_predictions import keys
from trustcast.trust.weekly_tallies import Beliefs, WeeklyTallies

LEARNERS = 100_000


def measure() -> Iterator[Row]:
    years = InMemoryYears(school(courses=1, learners=LEARNERS, past_years=1, fault=None, week=50))
    played = replay(years, max(years))
    year, weeks, before = played.year, played.weeks, played.realised
    assert before
    classes, numbers = year.grading.classes, [week.week for week in weeks]
    said, learners = [week.indexed for week in weeks], keys(before.outcomes.learner)
    old = one_hot(year.grading.classify(before.outcomes.average.to_numpy()), len(classes))
    book, new = WeeklyTallies.of(said, Beliefs(learners, old)), old.copy()
    one = np.flatnonzero(learners == said[-1].keys[0])
    new[one] = np.roll(old[one], 1, axis=1)

    def updated() -> np.ndarray:
        mended = book.changed(said, learners[one], old[one], new[one])
        return realised_rows(mended.tally, numbers, classes).level.to_numpy()

    def recomputed() -> np.ndarray:
        whole = WeeklyTallies.of(said, Beliefs(learners, new))
        return realised_rows(whole.tally, numbers, classes).level.to_numpy()

    assert np.allclose(updated(), recomputed(), rtol=0, atol=1e-12, equal_nan=True)
    work = f"Trust update after one corrected outcome, {LEARNERS:,} learners"
    yield _row(work, seconds(updated), seconds(recomputed), "100×")
    # The service does not hold a closed year in memory: it must find whose outcome changed.
    ours = seconds(lambda: realise(year, [replace(week) for week in weeks], before), 3)
    full = seconds(lambda: realise(year, [replace(week) for week in weeks]), 3)
    yield _row("The same, with finding that learner and indexing each week", ours, full, "")


def _row(work: str, ours: float, full: float, target: str) -> Row:
    beside = f"recomputation: {1000 * full:,.0f} ms"
    return Row(work, f"{1000 * ours:,.1f} ms", beside, f"{full / ours:.1f}×", target)
