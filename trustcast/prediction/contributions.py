"""Why a model gives a learner their grade: the exact Shapley value of each group of features."""

from functools import cache
from math import comb

import numpy as np

from trustcast.arrays import Flags, Floats
from trustcast.features import NAMES, Features
from trustcast.features.groups import FEATURE_GROUPS, INPUTS
from trustcast.features.table import column
from trustcast.models.interface import GradeFunction

_BATCH_ROWS = 4096


def contributions(
    grade: GradeFunction, features: Features, reference: Floats, scale: float
) -> dict[str, Floats]:
    groups = np.array(list(feature_groups(features.shape[1]).values()))
    return contribution_columns(
        features, *shapley_values(grade, features, reference, groups), scale
    )


def contribution_columns(
    features: Features, base: Floats, values: Floats, scale: float
) -> dict[str, Floats]:
    """The `why_` and `value_` columns. `why_base`, the reference's grade, and the rest add up."""
    groups = feature_groups(features.shape[1])
    return (
        {f"why_{name}": scale * value for name, value in zip(groups, values.T, strict=True)}
        | {"why_base": scale * base}
        | {f"value_{name}": _value(features, name) for name in groups}
    )


@cache
def feature_groups(width: int) -> dict[str, Flags]:
    """Which columns of a table of features are each topic's."""
    inputs = width - len(NAMES)
    groups = {
        name: np.pad(np.isin(NAMES, group.columns), (0, inputs))
        for name, group in FEATURE_GROUPS.items()
    }
    return groups | ({INPUTS: np.arange(width) >= len(NAMES)} if inputs else {})


def shapley_values(
    function: GradeFunction, features: Features, reference: Floats, groups: Flags
) -> tuple[Floats, Floats]:
    """The function at the reference, and [row, group] values. `groups` is [group, column].

    A coalition takes its groups' columns from the row, and the others from the reference.
    A function with several outputs adds a last axis to both.

    >>> product, groups = lambda x: x[:, 0] * x[:, 1] + x[:, 2], np.eye(3, dtype=bool)
    >>> shapley_values(product, np.array([[2.0, 3, 5]]), np.zeros(3), groups)[1].round(9).tolist()
    [[3.0, 3.0, 5.0]]
    """
    count = len(groups)
    members = (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(bool)
    outputs = function(reference[None]).shape[1:]
    is_own, columns = (members @ groups).T.astype(int), np.arange(len(reference))[:, None]
    batch = _BATCH_ROWS // len(members)
    results = np.empty((len(members), len(features), *outputs))
    for start in range(0, len(features), batch):
        own = features[start : start + batch].T
        either = np.stack([np.broadcast_to(reference[:, None], own.shape), own], axis=1)
        flat = function(either[columns, is_own].reshape(len(reference), -1).T)
        results[:, start : start + batch] = flat.reshape(len(members), -1, *outputs)

    values = np.empty((count, *results.shape[1:]))
    for group in range(count):
        without = np.flatnonzero(~members[:, group])
        weights = [1 / (count * comb(count - 1, size)) for size in members[without].sum(axis=1)]
        gains = results[without + 2**group] - results[without]
        values[group] = np.einsum("c,c...->...", weights, gains)
    return results[0], values.swapaxes(0, 1)


def _value(features: Features, group: str) -> Floats:
    if group == INPUTS:
        return np.full(len(features), np.nan)
    values = column(features, FEATURE_GROUPS[group].value_column)
    if group == "marks":
        return np.where(column(features, "has_marks") > 0, values, np.nan)
    return values
