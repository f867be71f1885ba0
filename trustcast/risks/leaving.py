"""How many learners have left since each week, beside how many were expected to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from trustcast.arrays import Flags
from trustcast.results import WeeklyResult
from trustcast.results.risks import LEAVE_WEEKS
from trustcast.state import Snapshot
from trustcast.trust.weekly_predictions import keys


class LeaverCount(NamedTuple):
    week: int
    learners: int  # who were predicted in it
    left: int  # of them, so far, in the four weeks after it
    expected: float
    high: float  # the upper end of the expected count's interval
    baseline: float  # the expected count before this year's withdrawals corrected it


def left_after(now: Snapshot, week: int) -> Flags:
    """Who is known to have withdrawn within four weeks of a week's end."""
    return now.withdrew(np.arange(len(now.learners)), 7 * week, 7 * (week + LEAVE_WEEKS))


def counts(runs: Sequence[WeeklyResult], now: Snapshot) -> list[LeaverCount]:
    """For each run that predicted leaving."""
    found, learners = [], keys(now.learners)
    for run in runs:
        if live := run.live_risks.get("leave"):
            leavers = pd.Index(learners[left_after(now, run.week)])
            left = int((run.indexed.keys.get_indexer(leavers) >= 0).sum())
            expected = live["n"], live["n_high"], live["baseline"]
            found.append(LeaverCount(run.week, len(run.predictions), left, *expected))
    return found
