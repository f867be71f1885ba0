"""The trust indices of Ben Soussia and Boyer (CSEDU 2023), read off a tally. NaN is undefined."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from trustcast.arrays import Floats
from trustcast.trust.tally import Tally

Z90 = 1.6448536269514722  # the normal quantile at 0.95
_EMPTY = 1e-9  # the rounding error left in a tally after everyone is subtracted
_normal_quantile = np.frompyfunc(NormalDist().inv_cdf, 1, 1)


def scopes(classes: Sequence[str]) -> list[str]:
    """What the last axis of each index stands for."""
    return ["overall", "global", *classes]


def indices(tally: Tally) -> dict[str, Floats]:
    """`n`, `accuracy`, `precision`, `level` and `margin`, each with one value for each scope.

    A class's accuracy is its recall: the share of its true members that were predicted in it.

    >>> probabilities = np.array([[0.8, 0.2], [0.6, 0.4], [0.3, 0.7], [0.1, 0.9]])
    >>> indices(Tally.of(probabilities, np.eye(2)[[0, 1, 1, 1]]))["level"].round(3).tolist()
    [0.875, 0.812, 0.8, 0.667]
    """
    right = np.diagonal(tally.confusion, axis1=-2, axis2=-1)
    members, flagged = tally.confusion.sum(axis=-1), tally.confusion.sum(axis=-2)
    n = members.sum(axis=-1)
    accuracy, levels = _share(right.sum(axis=-1), n), _share(tally.given, members)
    overall = accuracy + (1 - accuracy) / right.shape[-1]

    wrong = np.where(np.isnan(levels), 0, flagged - right)
    typical = _share(
        (right + wrong * np.fmax(levels, 0)).sum(axis=-1), (right + wrong).sum(axis=-1)
    )
    with np.errstate(divide="ignore"):
        whole = 3 / (1 / overall + 1 / np.fmin.reduce(levels, axis=-1) + 1 / typical)

    sizes = by_scope(n, n, members)
    found = {
        "n": np.where(sizes > _EMPTY, sizes, 0),
        "accuracy": by_scope(accuracy, np.nan, _share(right, members)),
        "precision": by_scope(np.nan, np.nan, _share(right, flagged)),
        "level": by_scope(overall, whole, levels),
    }
    return found | {"margin": margin(found["accuracy"], found["level"], found["n"])}


def by_scope(overall: Floats | float, whole: Floats | float, classes: Floats) -> Floats:
    """A last axis for the `scopes`."""
    values = np.empty((*classes.shape[:-1], 2 + classes.shape[-1]))
    values[..., 0], values[..., 1], values[..., 2:] = overall, whole, classes
    return values


def prediction_level(right: Floats, class_level: Floats) -> Floats:
    """The level of one prediction, from the probability that it is right and its class's level.

    >>> prediction_level(np.array([1.0, 0, 0.5]), np.array([0.6, 0.6, 0.6])).tolist()
    [1.0, 0.6, 0.8]
    """
    return np.where(right == 1, 1, right + (1 - right) * class_level)


def margin(accuracy: Floats, level: Floats, n: Floats) -> Floats:
    """The paper's margin around an accuracy, with a two-sided z at the level itself.

    >>> float(margin(np.array(0.75), np.array(0.833), np.array(130)).round(3))
    0.052
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = np.sqrt(accuracy * (1 - accuracy) / n)
    z = np.asarray(_normal_quantile((1 + np.fmin(level, 1 - 1e-15)) / 2), float)
    return np.where(np.isnan(level), np.nan, z * spread)


def wilson(share: Floats, n: Floats) -> tuple[Floats, Floats]:
    """Wilson's 90% interval, which holds in small classes where the paper's margin does not.

    >>> np.round(wilson(np.array(1.0), np.array(10)), 3).tolist()
    [0.787, 1.0]
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        centre = (share * n + Z90**2 / 2) / (n + Z90**2)
        half = Z90 * np.sqrt(share * (1 - share) * n + Z90**2 / 4) / (n + Z90**2)
    return np.clip(centre - half, 0, share), np.clip(centre + half, share, 1)


def _share(part: Floats, whole: Floats) -> Floats:
    return np.minimum(np.maximum(part / np.where(whole > _EMPTY, whole, np.nan), 0), 1)
