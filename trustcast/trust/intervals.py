"""90% intervals for indices that rest on beliefs: sampling variance plus between-year variance.

A class's level and its accuracy are each the mean of some value x over its members. With V = Q(1−Q)
and d = x − mean, sampling gives that mean a variance of ΣV·d² / n². If the year's log-odds are all
off by δ, the mean moves by δ·ΣV·d / n; if they are off by δ·d, by δ·ΣV·d² / n.
"""

import numpy as np

from trustcast.arrays import Floats
from trustcast.trust.indices import Z90, by_scope, indices
from trustcast.trust.weekly_tallies import WeeklyTallies

TILT = 2.0  # d runs over about half a unit, so a tilt as large as a shift has twice its slope


def intervals(tallies: WeeklyTallies, between_year_sd: float | Floats) -> dict[str, Floats]:
    """The `indices`, with `accuracy_low`, `accuracy_high`, `level_low` and `level_high`.

    `between_year_sd` is the standard deviation of δ: one for all the weeks, or one for each.
    """
    found, m = indices(tallies.tally), tallies.tally.given.shape[-1]
    right = np.maximum(np.diagonal(tallies.variance.confusion, axis1=-2, axis2=-1), 0)

    def standard_error(sampling: Floats, per_unit: Floats) -> Floats:
        return np.asarray(np.sqrt(sampling + (between_year_sd**2 * per_unit.T).T))

    levels = standard_error(*level_variances(tallies))
    recalls = standard_error(*_variances(tallies, right, right, found["accuracy"][..., 2:]))
    variance = right.sum(axis=-1)
    overall = standard_error(variance, variance**2 / m) / np.maximum(found["n"][..., 0], 1e-9)
    global_index = np.hypot(_through_weakest(found["level"], levels), overall / 2)
    standard_errors = {
        "accuracy": by_scope(overall, overall, recalls),
        "level": by_scope(overall * (1 - 1 / m), global_index, levels),
    }
    return found | {
        f"{name}_{side}": (found[name] + sign * Z90 * each).clip(0, 1)
        for name, each in standard_errors.items()
        for side, sign in (("low", -1), ("high", 1))
    }


def level_variances(tallies: WeeklyTallies) -> tuple[Floats, Floats]:
    """For each class's level: the sampling variance, and that per unit of between-year variance."""
    level = tallies.tally.given / _members(tallies)
    return _variances(tallies, tallies.variance.given, tallies.variance.squared, level)


def _variances(
    tallies: WeeklyTallies, sums: Floats, squares: Floats, mean: Floats
) -> tuple[Floats, Floats]:
    variance, n = tallies.variance.confusion.sum(axis=-1), _members(tallies)
    scatter = np.maximum(squares - 2 * mean * sums + mean**2 * variance, 0)
    return scatter / n**2, ((sums - mean * variance) ** 2 + (TILT * scatter) ** 2) / n**2


def _members(tallies: WeeklyTallies) -> Floats:
    return np.asarray(np.maximum(tallies.tally.confusion.sum(axis=-1), 1e-9))


def _through_weakest(level: Floats, standard_errors: Floats) -> Floats:
    """The global index moves with its weakest class, by the slope of the harmonic mean."""
    weakest = np.fmin(level[..., 2:], 2).argmin(axis=-1)[..., None]
    lowest, standard_error = (
        np.take_along_axis(x, weakest, -1)[..., 0] for x in (level[..., 2:], standard_errors)
    )
    return np.asarray(standard_error * (level[..., 1] / np.maximum(lowest, 1e-9)) ** 2 / 3)
