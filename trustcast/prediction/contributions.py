"""Why a model gives a learner their grade: each topic's part, against a typical classmate."""

import numpy as np

from trustcast.arrays import Floats
from trustcast.features import NAMES, Features
from trustcast.features.groups import FEATURE_GROUPS, INPUTS
from trustcast.features.table import column
from trustcast.models.interface import GradeFunction

_AT_ONCE = 1000


def contributions(grade: GradeFunction, features: Features, scale: float) -> dict[str, Floats]:
    """The `why_` and `value_` columns. `why_base` and the other `why_` add up to the grade.

    The typical learner is turned into this one a topic at a time, in one order and then in the
    opposite one, and each topic gets the mean change that it made. That is the Shapley value where
    topics interact in pairs, at the cost of two predictions for each topic.
    """
    topics = {
        name: [NAMES.index(c) for c in topic.columns] for name, topic in FEATURE_GROUPS.items()
    }
    if features.shape[1] > len(NAMES):
        topics[INPUTS] = list(range(len(NAMES), features.shape[1]))
    grades = scale * _along_paths(grade, features, list(topics.values()))
    count = len(topics)
    forward = grades[: count + 1]
    backward = np.vstack([grades[:1], grades[count + 1 :], forward[-1:]])
    shares = -(np.diff(forward, axis=0) + np.diff(backward, axis=0)[::-1]) / 2
    why = {f"why_{name}": share for name, share in zip(topics, shares, strict=True)}
    return why | {"why_base": forward[-1]} | {f"value_{t}": _value(features, t) for t in topics}


def _along_paths(grade: GradeFunction, features: Features, topics: list[list[int]]) -> Floats:
    """Grades as topics become typical: none, then one more in order, then one more in reverse."""
    kept = np.array([~np.isin(np.arange(features.shape[1]), columns) for columns in topics])
    forward, backward = (np.logical_and.accumulate(order) for order in (kept, kept[::-1]))
    paths = np.vstack([np.ones_like(kept[0]), forward, backward[:-1]])
    grades = np.empty((len(paths), len(features)))
    typical = np.median(features, axis=0) if len(features) else 0
    for start in range(0, len(features), _AT_ONCE):
        rows = slice(start, start + _AT_ONCE)
        mixed = np.where(paths[:, None, :], features[rows], typical).reshape(-1, features.shape[1])
        grades[:, rows] = grade(mixed).reshape(len(paths), -1)
    return grades


def _value(features: Features, topic: str) -> Floats:
    if topic == INPUTS:
        return np.full(len(features), np.nan)
    values = column(features, FEATURE_GROUPS[topic].value_column)
    return (
        np.where(column(features, "has_marks") > 0, values, np.nan) if topic == "marks" else values
    )
