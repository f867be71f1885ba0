"""Are marks coming, at their usual height, and to the right learners?"""

from collections.abc import Callable
from typing import Any

import numpy as np

from trustcast.alerts.baseline import Baseline, link
from trustcast.alerts.feed_history import FeedHistory
from trustcast.alerts.measurement import HANDFUL, SURE, Measurement, onset, shortfall
from trustcast.arrays import Flags, Floats, Ints
from trustcast.limits import MIN_CELL_SIZE

USUALLY_MARKED = 0.97
LATE_TOLERANCE = 0.35
SHIFT_TOLERANCE = 0.14  # of full marks
FIRST_MARKS_SLACK, BORROWED_SLACK, WIDEST_TOLERANCE = 0.06, 0.03, 0.35
SMALLEST_STAKE = 0.006  # of the final average: a light quiz has to be further off to matter
STRAGGLERS = 0.05  # of the learners: too few marks to be worth reading
LIGHT = 0.04  # of the final average: lighter quizzes say little about a learner
WEAKEST_LINK, STRONGEST_LINK = 0.25, 0.6  # of the correlations that are counted on
LINK_TOLERANCE = 0.75  # the part of it that has gone


def late_marks(now: FeedHistory, usual: Baseline, since: float, first: float) -> Measurement | None:
    """Of the work whose marks are a week overdue, how much has been marked."""
    overdue = now.handed_in + usual.marking_days + 7
    awaited = (overdue >= first) & (overdue < now.day) & (now.share > 0)
    missing = awaited & np.isnan(now.marked)
    learners = int(awaited.any(axis=1).sum())
    if learners < HANDFUL:
        return None
    observed = float(1 - missing.sum() / awaited.sum())
    departure, noise = shortfall(observed, USUALLY_MARKED, int(awaited.sum()))
    counts = missing.sum(axis=0)
    return Measurement(
        "late_marks",
        observed,
        USUALLY_MARKED,
        departure,
        LATE_TOLERANCE,
        noise,
        learners,
        began=onset(overdue[awaited]) - 7,
        touched=float(missing.any(axis=1).mean()),
        stake=float(now.share[awaited].sum() / now.size),
        assessments=tuple(now.titles[counts >= counts.max() / 2]),
    )


def shifted_marks(
    now: FeedHistory, usual: Baseline, since: float, first: float
) -> Measurement | None:
    """New marks against both past years' and the same learners' earlier ones.

    It takes both: some papers are hard every year, and some years' learners are all strong.
    """
    earlier = now.average_before(since)

    def read(rows: Ints, columns: Ints) -> Measurement | None:
        marks, shares = now.mark[rows, columns], now.share[rows, columns]
        gaps = [_mean(marks - known, shares) for known in (usual.mark[columns], earlier[rows])]
        gaps = [gap for gap in gaps if not np.isnan(gap)]
        if not gaps:
            return None
        gap = sorted([0, gaps[0], gaps[-1]])[1]  # the smaller; 0 if they disagree
        observed = _mean(marks, shares)
        unsure = FIRST_MARKS_SLACK * (len(gaps) < 2) + BORROWED_SLACK * (not usual.own_years)
        tolerance = max(
            SHIFT_TOLERANCE + unsure,
            SHIFT_TOLERANCE / 2 + 1.5 * _mean(usual.mark_doubt[columns], shares),
            SMALLEST_STAKE / float(shares.mean()),
        )
        return Measurement(
            "high_marks" if gap > 0 else "low_marks",
            observed,
            expected=observed - gap,
            departure=abs(gap),
            tolerance=min(tolerance, WIDEST_TOLERANCE),
            noise=max(float(marks.std()), 0.12) * float(np.linalg.norm(shares / shares.sum())),
            **_extent(now, rows, columns),
        )

    return _worst(now, (now.marked >= first) & (now.share > 0), read)


def mixed_marks(
    now: FeedHistory, usual: Baseline, since: float, first: float
) -> Measurement | None:
    """Do the learners who did well before still get the better marks?"""
    earlier = now.average_before(since, LIGHT)
    fresh = (now.marked >= first) & (now.share >= LIGHT) & ~np.isnan(earlier)[:, None]

    def read(rows: Ints, columns: Ints) -> Measurement | None:
        marks = now.mark[rows, columns]
        means = np.bincount(columns, marks) / np.maximum(np.bincount(columns), 1)
        observed = link(marks - means[columns], earlier[rows])
        expected = min(float(usual.link[columns].mean()), STRONGEST_LINK)
        if np.isnan(observed) or not expected >= WEAKEST_LINK:
            return None
        return Measurement(
            "mixed_marks",
            observed,
            expected,
            departure=1 - observed / expected,
            tolerance=LINK_TOLERANCE,
            noise=len(marks) ** -0.5 / expected,
            **_extent(now, rows, columns),
        )

    return _worst(now, fresh, read)


def _worst(
    now: FeedHistory, cells: Flags, read: Callable[[Ints, Ints], Measurement | None]
) -> Measurement | None:
    """Read some marks together, and each assessment alone, lest sound marks hide a faulty paper."""
    rows, columns = np.nonzero(cells & ~np.isnan(now.mark))
    if _learners(rows) < max(HANDFUL, STRAGGLERS * now.size):
        return None
    together = read(rows, columns)
    if together and together.wrong:
        return together
    counts, least = np.bincount(columns), max(MIN_CELL_SIZE, STRAGGLERS * now.size)
    parts = [columns == column for column in np.flatnonzero(counts >= least)]
    alone = [read(rows[part], columns[part]) for part in parts if part.mean() < 1 - STRAGGLERS]
    odd = [each for each in alone if each and not each.fine and each.sureness >= SURE]
    return max(odd, key=lambda each: (each.wrong, each.sureness), default=together)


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
