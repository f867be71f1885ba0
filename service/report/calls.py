"""What a replay's report knows of its calls."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from jobs.replay.calls import ReplayedCalls
from trustcast.arrays import Flags
from trustcast.results import Realised


@dataclass(frozen=True)
class YearCalls:
    replayed: ReplayedCalls
    learners: pd.Index  # in the order in which the report numbers them
    not_pass: "pd.Series[bool] | None"  # by learner; None while the year is open

    @classmethod
    def of(cls, calls: ReplayedCalls, learners: pd.Index, closed: Realised | None) -> "YearCalls":
        return cls(
            calls, learners, closed.outcomes.set_index("learner").not_pass if closed else None
        )

    def needed(self, calls: pd.DataFrame) -> Flags:
        """Which calls went to a learner who did not pass."""
        assert self.not_pass is not None
        return np.asarray(calls.learner.isin(self.not_pass.index[self.not_pass]))
