"""How much one year differs from the next, from past years that were each left out in turn."""

import numpy as np

from trustcast.arrays import Flags, Floats, Ints
from trustcast.trust.indices import indices
from trustcast.trust.intervals import level_variances
from trustcast.trust.tally import Tally, one_hot
from trustcast.trust.weekly_tallies import WeeklyTallies

# Priors for the standard deviation, in log-odds, of the error shared by a whole year's beliefs.
PRIOR_SD = 0.375
_STARTER_SD, _BORROWED_SD = 0.53, 0.8  # further errors, of a forecast that rests wholly on either
DILIGENCE_SD = 0.7  # at most, for each unit of the feature `diligence`; less with an own past
_PRIOR_YEARS = 3  # the prior's weight; most courses have only one or two past years
_STAGES = 10


def prior_sd(starter: float, borrowed: float) -> float:
    """For a forecast of which these shares rest on the starter and on other courses."""
    return float(np.linalg.norm([PRIOR_SD, starter * _STARTER_SD, borrowed * _BORROWED_SD]))


def at_stages(progress: Floats, years: Ints) -> Flags:
    """The rows of about ten evenly spaced weeks of each year, which are enough."""
    rows = np.zeros(len(years), bool)
    for year in np.unique(years):
        points = np.unique(progress[years == year])
        rows |= (years == year) & np.isin(progress, points[:: max(len(points) // _STAGES, 1)])
    return rows


def between_year_sd(
    probabilities: Floats, classes: Ints, progress: Floats, years: Ints, prior: float
) -> float:
    """From past learners' probabilities and true classes."""
    estimates = []
    for year in np.unique(years):
        rows = years == year
        estimates.append(_variance(probabilities[rows], classes[rows], progress[rows]))
    variance = (prior**2 * _PRIOR_YEARS + sum(estimates)) / (_PRIOR_YEARS + len(estimates))
    return float(np.sqrt(variance))


def _variance(probabilities: Floats, classes: Ints, progress: Floats) -> float:
    """The variance of one year's errors in the class levels, beyond that of sampling."""
    weeks = [progress == point for point in np.unique(progress)]

    def tally(beliefs: Floats) -> Tally:
        return Tally.stack([Tally.of(probabilities[rows], beliefs[rows]) for rows in weeks])

    live = WeeklyTallies(tally(probabilities), tally(probabilities * (1 - probabilities)))
    truth = tally(one_hot(classes, probabilities.shape[1]))
    errors = (indices(live.tally)["level"] - indices(truth)["level"])[:, 2:]
    sampling, per_unit = level_variances(live)
    known = ~np.isnan(errors)
    excess = (errors**2 - sampling)[known].sum() / max(per_unit[known].sum(), 1e-9)
    return float(np.clip(excess, 0, 4))
