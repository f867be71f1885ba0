"""What is believed this week about each learner's two risks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trustcast.arrays import Floats, expit
from trustcast.features import Features
from trustcast.models.forecast import Forecast
from trustcast.results import WeeklyResult
from trustcast.risks import clearing, inputs, leaving
from trustcast.risks.model import RiskFit
from trustcast.state import Snapshot

_MAX_CLEARED = 0.9


@dataclass(frozen=True)
class RiskBeliefs:
    """Its arrays have a row for each learner of the snapshot, withdrawn or not."""

    not_pass: Floats  # 0 or 1 once the result is known
    leave: Floats  # within four weeks from now
    leave_baseline: Floats  # the same, before this year's withdrawals corrected it
    leave_shift: float  # in log-odds: that correction
    clearing_scale: float  # times a learner's exposure, their chance of being cleared soon
    not_pass_sd: float  # of the error that all of a risk's beliefs share, in log-odds
    leave_sd: float
    by_result: bool
    stage: Floats  # each learner's CIRCUMSTANCES

    @classmethod
    def of(
        cls,
        fit: RiskFit,
        snapshot: Snapshot,
        features: Features,
        forecast: Forecast,
        earlier: Sequence[WeeklyResult],
    ) -> "RiskBeliefs":
        stage = inputs.circumstances(snapshot, np.arange(len(features)), snapshot.day)
        pass_share, progress = snapshot.course.pass_share, stage[:, inputs.PROGRESS]
        design = inputs.design(features, stage, forecast, pass_share)
        not_pass, leave = fit.log_odds(design, progress, forecast.reaches(pass_share)).T
        known = ~np.isnan(snapshot.result) | ~np.isnan(snapshot.left)
        if not fit.by_result:
            known |= (snapshot.finished & ~snapshot.active) | ~np.isnan(snapshot.outcome)
        shift, leave_sd = leaving.correction(earlier, snapshot, fit.leave_sd, fit.foreign_share)
        scale = 0.0
        if (cleared := fit.clearing.expected(snapshot)) and snapshot.active.any():
            scale = cleared / float(clearing.exposure(features)[snapshot.active].mean())
        return cls(
            not_pass=np.where(known, snapshot.not_pass, expit(not_pass)),
            leave=leave_risk(leave + shift, features, scale),
            leave_baseline=leave_risk(leave, features, scale),
            leave_shift=shift,
            clearing_scale=scale,
            not_pass_sd=fit.not_pass_sd_at(snapshot.day / 7 / snapshot.course.calendar.weeks),
            leave_sd=leave_sd,
            by_result=fit.by_result,
            stage=stage,
        )


def leave_risk(log_odds: Floats, features: Features, clearing_scale: float) -> Floats:
    """Of leaving in the ordinary way, at these log-odds, or else in a clearing."""
    ordinary = expit(log_odds)
    cleared = np.minimum(clearing_scale * clearing.exposure(features), _MAX_CLEARED)
    return np.asarray(ordinary + (1 - ordinary) * cleared)
