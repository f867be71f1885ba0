"""Checks that marks arrive, at their usual level, for the right learners."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from trustcast.alerts.baseline import Baseline, correlation
from trustcast.alerts.feed_history import FeedHistory
from trustcast.alerts.measurement import MIN_LEARNERS, MIN_Z_SCORE, Measurement, onset, shortfall
from trustcast.arrays import Flags, Floats, Ints
from trustcast.limits import MIN_CELL_SIZE

USUALLY_MARKED = 0.97
LATE_TOLERANCE = 0.35
SHIFT_TOLERANCE = 0.14  # of full marks
FIRST_MARKS_SLACK, BORROWED_SLACK, WIDEST_TOLERANCE = 0.06, 0.03, 0.35
SMALLEST_STAKE = 0.006  # of the final average: a light quiz has to be further off to matter
STRAGGLERS = 0.05  # of the learners: too few marks to measure
LIGHT = 0.04  # of the final average: lighter quizzes say little about a learner
MIN_CORRELATION, MAX_CORRELATION = 0.25, 0.6  # the range of the expected correlation
CORRELATION_TOLERANCE = 0.75  # the part of it that has gone


def late_marks(
    now: FeedHistory, baseline: Baseline, since: float, first: float
) -> Measurement | None:
    """Of the work whose marks are a week overdue, how much has been marked."""
    overdue = now.handed_in + baseline.marking_days + 7
    awaited = (overdue >= first) & (overdue < now.day) & (now.share > 0)
    missing = awaited & np.isnan(now.marked) & ~now.hidden
    learners = int(awaited.any(axis=1).sum())
    if learners < MIN_LEARNERS:
        return None
    observed = float(1 - missing.sum() / awaited.sum())
    departure, standard_error = shortfall(observed, USUALLY_MARKED, int(awaited.sum()))
    counts = missing.sum(axis=0)
    return Measurement(
        "late_marks",
        observed,
        USUALLY_MARKED,
        departure,
        LATE_TOLERANCE,
        standard_error,
        learners,
        began=onset(overdue[awaited]) - 7,
        touched=float(missing.any(axis=1).mean()),
        stake=float(now.share[awaited].sum() / now.size),
        assessments=tuple(now.titles[counts >= counts.max() / 2]),
    )


def shifted_marks(
    now: FeedHistory, baseline: Baseline, since: float, first: float
) -> Measurement | None:
    """New marks against both past years' and the same learners' earlier ones.

    It takes both: some papers are hard every year, and some years' learners are all strong.
    """
    earlier = now.average_before(since)

    def measure(rows: Ints, columns: Ints) -> Measurement | None:
        marks, shares = now.mark[rows, columns], now.share[rows, columns]
        shifts = [_mean(marks - known, shares) for known in (baseline.mark[columns], earlier[rows])]
        shifts = [shift for shift in shifts if not np.isnan(shift)]
        if not shifts:
            return None
        shift = sorted([0, shifts[0], shifts[-1]])[1]  # the smaller; 0 if they disagree
        observed = _mean(marks, shares)
        slack = FIRST_MARKS_SLACK * (len(shifts) < 2) + BORROWED_SLACK * (not baseline.own_years)
        tolerance = max(
            SHIFT_TOLERANCE + slack,
            SHIFT_TOLERANCE / 2 + 1.5 * _mean(baseline.mark_sd[columns], shares),
            SMALLEST_STAKE / float(shares.mean()),
        )
        return Measurement(
            "high_marks" if shift > 0 else "low_marks",
            observed,
            expected=observed - shift,
            departure=abs(shift),
            tolerance=min(tolerance, WIDEST_TOLERANCE),
            standard_error=max(float(marks.std()), 0.12)
            * float(np.linalg.norm(shares / shares.sum())),
            **_extent(now, rows, columns),
        )

    return _worst(now, (now.marked >= first) & (now.share > 0), measure)


def mixed_marks(
    now: FeedHistory, baseline: Baseline, since: float, first: float
) -> Measurement | None:
    """The correlation of new marks with the same learners' earlier ones."""
    earlier = now.average_before(since, LIGHT)
    fresh = (now.marked >= first) & (now.share >= LIGHT) & ~np.isnan(earlier)[:, None]

    def measure(rows: Ints, columns: Ints) -> Measurement | None:
        marks = now.mark[rows, columns]
        means = np.bincount(columns, marks) / np.maximum(np.bincount(columns), 1)
        observed = correlation(marks - means[columns], earlier[rows])
        expected = min(float(baseline.correlation[columns].mean()), MAX_CORRELATION)
        if np.isnan(observed) or not expected >= MIN_CORRELATION:
            return None
        return Measurement(
            "mixed_marks",
            observed,
            expected,
            departure=1 - observed / expected,
            tolerance=CORRELATION_TOLERANCE,
            standard_error=len(marks) ** -0.5 / expected,
            **_extent(now, rows, columns),
        )

    return _worst(now, fresh, measure)


def _worst(
    now: FeedHistory, cells: Flags, measure: Callable[[Ints, Ints], Measurement | None]
) -> Measurement | None:
    """Measure marks together and by assessment, so that sound marks cannot hide a faulty paper."""
    rows, columns = np.nonzero(cells & ~np.isnan(now.mark))
    if _learners(rows) < max(MIN_LEARNERS, STRAGGLERS * now.size):
        return None
    worst, counts = measure(rows, columns), np.bincount(columns)
    alone = {
        column: found
        for column in np.flatnonzero(counts >= max(MIN_CELL_SIZE, STRAGGLERS * now.size))
        if counts[column] / len(columns) < 1 - STRAGGLERS
        and (found := measure(rows[columns == column], columns[columns == column]))
        and not found.fine
    }
    if not (worst and worst.wrong):
        sure = [each for each in alone.values() if each.z_score >= MIN_Z_SCORE]
        worst = max(sure, key=lambda each: (each.wrong, each.z_score), default=worst)
    if worst is None or worst.fine:
        return worst
    # The verdict stands, but its figures and names are those of the faulty assessments alone.
    suspect = {column: each for column, each in alone.items() if each.symptom == worst.symptom}
    beyond = [column for column, each in suspect.items() if each.departure >= each.tolerance]
    faulty = beyond or list(suspect)
    chosen = np.isin(columns, faulty)
    if not (faulty and (part := measure(rows[chosen], columns[chosen]))):
        return worst
    in_order = sorted(faulty, key=lambda column: now.position[column])
    titles = tuple(now.titles[in_order])
    return replace(worst, observed=part.observed, expected=part.expected, assessments=titles)


def _extent(now: FeedHistory, rows: Ints, columns: Ints) -> dict[str, Any]:
    learners = _learners(rows)
    points = np.bincount(columns, now.share[rows, columns], len(now.titles))
    return {
        "learners": learners,
        "began": onset(now.marked[rows, columns]),
        "touched": learners / now.size,
        "stake": float(points.sum() / now.size),
        "assessments": tuple(now.titles[points >= points.max() / 2]),
    }


def _learners(rows: Ints) -> int:
    return int(np.count_nonzero(np.bincount(rows)))


def _mean(values: Floats, weights: Floats) -> float:
    """Weighted; NaN unless at least half of the values are known."""
    known = ~np.isnan(values)
    if 2 * known.sum() < len(values):
        return np.nan
    return float(values[known] @ weights[known] / weights[known].sum())
