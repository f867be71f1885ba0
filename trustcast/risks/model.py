"""A logistic regression for each risk, with a Gaussian prior on its weights."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from trustcast.arrays import Flags, Floats
from trustcast.models.threads import one_thread

_NEWTON_STEPS = 25


@dataclass(frozen=True)
class RiskModel:
    weights: Floats
    between_year_sd: float  # how far off a whole year's risks tend to be, in log-odds

    def log_odds(self, design: Floats) -> Floats:
        return np.asarray(np.einsum("ij,j->i", design, self.weights))


@dataclass(frozen=True)
class RiskFit:
    not_pass: RiskModel
    leave: RiskModel
    by_result: bool  # whether most of those learnt from had a stated result


def posterior_mode(
    design: Floats, labels: Flags, weights: Floats, mean: Floats, precision: Floats
) -> Floats:
    """By Newton's method, with steps cut short so that it cannot overshoot."""
    found = mean
    with one_thread():
        for _ in range(_NEWTON_STEPS):
            risk = expit(design @ found)
            gradient = (weights * (labels - risk)) @ design - precision @ (found - mean)
            scaled = design * np.sqrt(weights * risk * (1 - risk))[:, None]
            step = np.linalg.solve(scaled.T @ scaled + precision, gradient)
            moved = float(np.sqrt(np.mean((design @ step) ** 2)))
            found = found + step / max(moved, 1)
            if moved < 0.01:
                break
    return np.asarray(found)
