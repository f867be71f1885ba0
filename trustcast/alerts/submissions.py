"""Checks that work is handed in as it was in past years."""

import numpy as np

from trustcast.alerts.baseline import REACH, Baseline
from trustcast.alerts.feed_history import FeedHistory
from trustcast.alerts.measurement import MIN_LEARNERS, Measurement, onset, shortfall
from trustcast.arrays import Flags, Floats

TOLERANCE = 0.3
BORROWED_TOLERANCE = 0.38
RUSH_DAYS = 7  # either side of the day on which half of the work is in


def few_submissions(
    now: FeedHistory, baseline: Baseline, since: float, first: float
) -> Measurement | None:
    """Of the work that steady learners had still to hand in on day `first`, how much has come."""
    opens, closes = (_outside_rush(day - now.due, baseline) for day in (max(first, 0), now.day))
    before, after = (_usually_in(lag, baseline) for lag in (opens, closes))
    lag = now.handed_in - now.due
    waiting = _steady(now, since)[:, None] & (now.share > 0) & ~(lag < opens)
    probability = np.where(waiting, (after - before) / np.maximum(1 - before, 1e-9), 0)
    came = waiting & (lag < closes)
    expected, squares = probability.sum(), (probability**2).sum()
    learners = float(np.minimum(probability.sum(axis=1), 1).sum())
    if learners < MIN_LEARNERS:
        return None
    pieces = expected**2 / squares  # the effective sample size
    departure, standard_error = shortfall(came.sum() / pieces, expected / pieces, int(pieces))
    missing = (probability - came).sum(axis=0)
    # Far from a due date, work that comes half a week earlier or later is no fault.
    rushed = (opens < 0) & (closes >= 0)
    outside_rush = probability[~rushed].sum() / expected
    awaited_from = now.due + np.where(rushed, -RUSH_DAYS / 2, opens)
    slack = float(outside_rush) * RUSH_DAYS / 2 / (now.day - max(first, 0))
    return Measurement(
        "few_submissions",
        observed=float(came.sum()),
        expected=float(expected),
        departure=departure,
        tolerance=slack + (TOLERANCE if baseline.own_years else BORROWED_TOLERANCE),
        standard_error=standard_error,
        learners=round(learners),
        began=onset(awaited_from[probability >= squares / expected / 2]),
        touched=min(float(missing.sum()), learners) / now.size,
        stake=float(expected / now.size),
        assessments=tuple(now.titles[missing >= missing.max() / 2]),
    )


def _steady(now: FeedHistory, day: float) -> Flags:
    """Who had handed in the last piece of work that was well past due on `day`, if any was."""
    past_due = np.where((now.due < day - 2 * RUSH_DAYS) & (now.share > 0), now.due, -np.inf)
    last = past_due == past_due.max(axis=1, keepdims=True, initial=-np.inf)
    kept_up = np.isinf(past_due).all(axis=1) | (last & ~np.isnan(now.handed_in)).any(axis=1)
    return np.asarray(kept_up & np.isnan(now.left))


def _outside_rush(lag: Floats, baseline: Baseline) -> Floats:
    """The rush around a due date shifts between years, so it counts only once it is over."""
    rushing = (lag > -RUSH_DAYS) & (lag < np.maximum(baseline.median_lag, 0) + RUSH_DAYS)
    return np.where(rushing, -RUSH_DAYS, np.floor(lag))


def _usually_in(lag: Floats, baseline: Baseline) -> Floats:
    days = np.clip(lag + REACH, 0, 2 * REACH - 1).astype(int)
    return np.asarray(
        baseline.handed_in.take(days.T + 2 * REACH * np.arange(lag.shape[1])[:, None]).T
    )
