"""How many learners have left since each week, beside how many were expected to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trustcast.arrays import Flags, Ints
from trustcast.results import WeeklyResult
from trustcast.results.risks import LEAVE_WEEKS
from trustcast.state import Snapshot
from trustcast.trust.weekly_predictions import WeeklyPredictions, keys

# Withdrawals just after the first week are mostly the registry's clearing of its list, which
# differs from year to year and says little about the rest.
SETTLING_WEEKS = 1
_SETTLING_SD = 0.7
_MONTH_SD = 0.25  # of how four weeks' leaving differs from the rest of its year, in log-odds
_SEASON_SD = 0.35  # the same, further, where no past of its own gives the course's seasons


class LeaverCount(NamedTuple):
    week: int
    learners: int  # who were predicted in it
    left: int  # of them, so far, in the four weeks after it
    expected: float
    high: float  # the upper end of the expected count's interval
    baseline: float  # the expected count before this year's withdrawals corrected it


def left_after(now: Snapshot, week: int, rows: Ints | None = None) -> Flags:
    """Who, of everyone or of some, is known to have withdrawn within four weeks of a week's end."""
    rows = np.arange(len(now.learners)) if rows is None else rows
    return now.withdrew(rows, 7 * week, 7 * (week + LEAVE_WEEKS))


class Leavers:
    """Those who have withdrawn at some time, whether or not they came back."""

    def __init__(self, now: Snapshot) -> None:
        ever = now.withdrew(np.arange(len(now.learners)), -np.inf, np.inf)
        learners = keys(now.learners[ever])
        order = learners.argsort()
        self._now, self._rows, self._keys = now, np.flatnonzero(ever)[order], learners[order]

    def after(self, week: int, among: WeeklyPredictions) -> int:
        """How many of those predicted have `left_after` the week."""
        left = left_after(self._now, week, self._rows)
        return int(np.count_nonzero(among.rows(self._keys[left]) >= 0))


def counts(runs: Sequence[WeeklyResult], now: Snapshot) -> list[LeaverCount]:
    """For each run that predicted leaving, after the first week."""
    found, leavers = [], Leavers(now)
    for run in runs:
        if run.week > SETTLING_WEEKS and (live := run.live_risks.get("leave")):
            predicted = run.risks_indexed["leave"]
            left = leavers.after(run.week, predicted)
            expected = live["n"], live["n_high"], live["baseline"]
            found.append(LeaverCount(run.week, len(predicted.keys), left, *expected))
    return found


def correction(
    earlier: Sequence[WeeklyResult], now: Snapshot, sd: float, foreign_share: float
) -> tuple[float, float]:
    """What this year's leavers add to the log-odds of leaving, and the error that then remains.

    The year's rate is the fit's times a gamma factor with mean 1 and this `sd`, updated by Poisson
    counts. A count is cut at the top of its interval, so that one wave does not become the norm.
    """
    left = expected = 0.0
    for count in counts(earlier, now):
        elapsed = min((now.day / 7 - count.week) / LEAVE_WEEKS, 1)
        # The four weeks overlap those of three other runs, and a month's luck is not the year's.
        weight = 1 / LEAVE_WEEKS / (1 + count.expected * _MONTH_SD**2)
        left += weight * min(count.left, count.high)
        expected += weight * elapsed * count.baseline
    shape = sd**-2 + left
    month_sd = _SETTLING_SD if now.day <= 7 * SETTLING_WEEKS else _MONTH_SD
    errors = [shape**-0.5, month_sd, _SEASON_SD * foreign_share]
    return float(np.log(shape / (sd**-2 + expected))), float(np.linalg.norm(errors))
