"""Simulated predictions, as someone might bring them to an audit."""

import numpy as np
import pandas as pd

USUAL = ("success", "medium_risk", "high_risk")


def simulated(learners=200, weeks=6, classes=USUAL, seed=0):
    """Each learner has one true class, and the probabilities close in on it week by week."""
    random, names, m = np.random.default_rng(seed), np.array(classes, object), len(classes)
    actual = np.tile(random.integers(m, size=learners), weeks)
    week = np.repeat(np.arange(1, weeks + 1), learners)
    sharpness = (0.4 + 0.4 * week)[:, None]
    # The exact posterior of a noisy look at the true class, so the probabilities are calibrated.
    odds = np.exp(sharpness * (sharpness * np.eye(m)[actual] + random.normal(size=(len(week), m))))
    probabilities = odds / odds.sum(axis=1, keepdims=True)
    return pd.DataFrame(
        {
            "week": week,
            "learner": np.tile([f"pupil-{number}" for number in range(learners)], weeks),
            "predicted": names[probabilities.argmax(axis=1)],
            **{f"p_{name}": probabilities[:, j] for j, name in enumerate(classes)},
            "actual": names[actual],
        }
    )


def certain(**columns):
    """Predictions of pass or fail, each given all the probability."""
    frame = pd.DataFrame(columns)
    failing = (frame.predicted == "fail").astype(float)
    return frame.assign(p_pass=1 - failing, p_fail=failing)
