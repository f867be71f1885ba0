"""Forecasts of the coming weeks' work which, unlike a final average, can be checked in mid-year."""

from dataclasses import dataclass

import numpy as np

from trustcast.arrays import Floats, expit, logit
from trustcast.features import Features
from trustcast.features.table import column
from trustcast.models.estimator import OutcomeEstimator
from trustcast.models.examples import Examples
from trustcast.models.forecast import Forecast
from trustcast.models.logistic import posterior_mode

_MAX_ROWS = 30_000
_RIDGE = 1e-4  # for each unit of sample weight


@dataclass(frozen=True)
class NextWorkModel:
    """The coefficients of two logistic regressions on the outcome estimator's forecast."""

    handing_in: Floats
    mark: Floats

    @classmethod
    def fit(
        cls, estimator: OutcomeEstimator, examples: Examples, sample_weights: Floats
    ) -> "NextWorkModel":
        rows = slice(None, None, len(examples) // _MAX_ROWS + 1)
        features = np.asfortranarray(examples.features[rows])
        design = _design_matrix(estimator.rough_forecast(features), features)
        weighted = examples.next_work[rows] * sample_weights[rows, None, None]
        handed_in, marks = weighted.transpose(1, 2, 0)
        return cls(_regress(design[:, :-1], *handed_in), _regress(design, *marks))

    def towards(self, other: "NextWorkModel", share: float) -> "NextWorkModel":
        """That share of the way to a fit on other data. A regression that had none is not used."""

        def moved(old: Floats, new: Floats) -> Floats:
            return old + share * (new - old) if new.any() else old

        return NextWorkModel(moved(self.handing_in, other.handing_in), moved(self.mark, other.mark))

    def forecast(self, outcome: Forecast, features: Features) -> dict[str, Floats]:
        """`outcome` is the estimator's forecast, before any recalibration."""
        design = _design_matrix(outcome, features)
        return {
            "handing_in": expit((design[:, :-1] * self.handing_in).sum(axis=1)),
            "mark": expit((design * self.mark).sum(axis=1)),
        }


def _design_matrix(forecast: Forecast, features: Features) -> Floats:
    earns_more = logit(forecast.survival[:, 0].clip(1e-4, 1 - 1e-4))
    mark = logit(column(features, "mark").clip(0.05, 0.95))
    return np.array([np.ones(len(mark)), earns_more, forecast.open_share, mark]).T


def _regress(design: Floats, weight: Floats, points: Floats) -> Floats:
    """Logistic regression of points / weight."""
    rows, zeros = weight > 0, np.zeros(design.shape[1])
    if not rows.any():
        return zeros
    shares, ridge = np.minimum(points[rows] / weight[rows], 1), _RIDGE * np.eye(len(zeros))
    return posterior_mode(design[rows], shares, weight[rows] / weight.sum(), zeros, ridge)
