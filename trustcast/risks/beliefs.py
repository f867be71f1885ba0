"""What is believed this week about each learner's two risks."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from trustcast.arrays import Floats
from trustcast.features import Features
from trustcast.models.forecast import Forecast
from trustcast.risks import inputs
from trustcast.risks.model import RiskFit
from trustcast.state import Snapshot


@dataclass(frozen=True)
class RiskBeliefs:
    """Its arrays have a row for each learner of the snapshot, withdrawn or not."""

    not_pass: Floats  # 0 or 1 once the result is known
    leave: Floats  # within four weeks from now
    leave_baseline: Floats  # the same, before this year's withdrawals corrected it
    not_pass_sd: float  # of the error that all of a risk's beliefs share, in log-odds
    leave_sd: float
    by_result: bool

    @classmethod
    def of(
        cls, fit: RiskFit, snapshot: Snapshot, features: Features, forecast: Forecast
    ) -> "RiskBeliefs":
        everyone = np.arange(len(features))
        stage = inputs.calendar(snapshot, everyone, np.full(len(everyone), snapshot.day))
        design = inputs.design(features, stage, forecast, snapshot.course.pass_share)
        known = ~np.isnan(snapshot.result) | ~np.isnan(snapshot.left)
        if not fit.by_result:
            known |= (snapshot.finished & ~snapshot.active) | ~np.isnan(snapshot.outcome)
        not_pass = np.where(known, snapshot.not_pass, expit(fit.not_pass.log_odds(design)))
        leave = expit(fit.leave.log_odds(design))
        sds = fit.not_pass.between_year_sd, fit.leave.between_year_sd
        return cls(not_pass, leave, leave, *sds, fit.by_result)
