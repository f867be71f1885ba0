"""Simulated predictions, as someone might bring them to an audit."""

import numpy as np
import pandas as pd

from trustcast.evaluation import checks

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


def of_stories(stories):
    """A story is a letter a week, P or F as predicted or a space for none, then the true class."""
    names = {"P": "pass", "F": "fail"}
    rows = [
        (week, number, names[letter], names[story[-1]])
        for number, story in enumerate(stories)
        for week, letter in enumerate(story[:-2], 1)
        if letter != " "
    ]
    columns = zip(["week", "learner", "predicted", "actual"], zip(*rows, strict=True), strict=True)
    return checks.read(certain(**dict(columns)).sample(frac=1, random_state=1))
