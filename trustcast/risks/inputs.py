"""What the risk models see: the projection's distribution, the features and the calendar."""

import numpy as np
from scipy.special import logit

from trustcast.arrays import Floats, Ints
from trustcast.features import NAMES, Features
from trustcast.models.forecast import Forecast
from trustcast.state import Snapshot

_FLOOR = 0.003  # of a probability, before its log-odds are taken


def calendar(snapshot: Snapshot, rows: Ints, day: Floats) -> Floats:
    """Where some learners stood in their own course, each on their own day."""
    progress = (day - snapshot.start[rows]) / (7 * snapshot.course.calendar.weeks)
    return np.column_stack([np.clip(progress, 0, 1)])


def design(features: Features, stage: Floats, forecast: Forecast, pass_mark: float) -> Floats:
    """A column of ones, the log-odds of ending under the pass mark, then the other inputs."""
    below = [1 - forecast.reaches(pass_mark + margin) for margin in (0, 0.1, 0.2)]
    odds = logit(np.clip([*below, forecast.survival[:, 0]], _FLOOR, 1 - _FLOOR))
    own = features[:, : len(NAMES)]
    return np.column_stack([np.ones(len(own)), *odds, forecast.mean, stage, stage**2, own])
