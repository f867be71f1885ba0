"""How much one year differs from the next, from past years that were each left out in turn."""

import numpy as np

from trustcast.arrays import Floats, Ints
from trustcast.trust.indices import indices
from trustcast.trust.intervals import level_variances
from trustcast.trust.tally import Tally, one_hot
from trustcast.trust.weekly_tallies import WeeklyTallies

# Standard deviations, in log-odds, of how far off a whole year's beliefs are before any evidence.
USUAL = 0.4
BORROWED = 0.7
_PRIOR_YEARS = 3  # what that guess is worth, since one or two past years is the usual case
_STAGES = 10


def drift(
    probabilities: Floats, classes: Ints, progress: Floats, years: Ints | None, borrowed: bool
) -> float:
    """From past learners' weekly chances and true classes. `years` is None if none was left out."""
    prior = (BORROWED if borrowed else USUAL) ** 2
    seen = []
    for year in () if years is None else np.unique(years):
        rows = years == year
        seen.append(_variance(probabilities[rows], classes[rows], progress[rows]))
    return float(np.sqrt((prior * _PRIOR_YEARS + sum(seen)) / (_PRIOR_YEARS + len(seen))))


def _variance(probabilities: Floats, classes: Ints, progress: Floats) -> float:
    """What is left of one year's errors in the class levels, once chance is allowed for."""
    points = np.unique(progress)
    weeks = [progress == point for point in points[:: max(len(points) // _STAGES, 1)]]

    def tally(beliefs: Floats) -> Tally:
        return Tally.stack([Tally.of(probabilities[rows], beliefs[rows]) for rows in weeks])

    live = WeeklyTallies(tally(probabilities), tally(probabilities * (1 - probabilities)))
    truth = tally(one_hot(classes, probabilities.shape[1]))
    errors = (indices(live.tally)["level"] - indices(truth)["level"])[:, 2:]
    chance, per_drift = level_variances(live)
    known = ~np.isnan(errors)
    excess = (errors**2 - chance)[known].sum() / max(per_drift[known].sum(), 1e-9)
    return float(np.clip(excess, 0, 4))
