"""Logistic regression with a Gaussian prior on its weights.

It is not scikit-learn's, which takes no such prior and takes half a second to import.
"""

import numpy as np

from trustcast.arrays import Flags, Floats, expit
from trustcast.models.threads import one_thread

_NEWTON_STEPS = 25


def posterior_mode(
    design: Floats, labels: Flags | Floats, weights: Floats, mean: Floats, precision: Floats
) -> Floats:
    """By Newton's method, in steps too short to overshoot. Labels may be shares."""
    found, rough = mean, design.astype(np.float32)  # precise enough for the curvature
    with one_thread():
        for _ in range(_NEWTON_STEPS):
            risk = expit(design @ found)
            gradient = (weights * (labels - risk)) @ design - precision @ (found - mean)
            scaled = rough * np.sqrt(weights * risk * (1 - risk), dtype=np.float32)[:, None]
            step = np.linalg.solve(scaled.T @ scaled + precision, gradient)
            moved = float(np.sqrt(np.mean((design @ step) ** 2)))
            found = found + step / max(moved, 1)
            if moved < 0.01:
                break
    return np.asarray(found)
