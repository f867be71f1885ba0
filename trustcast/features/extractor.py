"""Describes learners in one way for past years and for this one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from trustcast.arrays import Floats
from trustcast.features import activity
from trustcast.features.inputs import Inputs
from trustcast.features.table import NAMES, Features
from trustcast.features.work import WorkFeatures
from trustcast.state import Snapshot
from trustcast.training.cohort import TrainingCohort

_PLAN_SLACK_DAYS = 21


@dataclass(frozen=True)
class FeatureExtractor:
    inputs: Inputs
    unseen: float  # the share of an outcome that no mark stands for, such as an exam held elsewhere

    @classmethod
    def of(cls, years: Sequence[TrainingCohort]) -> "FeatureExtractor":
        inputs = Inputs.of(pd.concat([past.attributes[past.usable] for past in years]))
        needed = np.concatenate([_unseen(past.snapshot)[past.usable] for past in years])
        unseen = float(np.quantile(needed, 0.98))
        return cls(inputs, min(unseen, 0.95) if unseen > 0.01 else 0)

    def describe(self, now: Snapshot, attributes: pd.DataFrame) -> Features:
        columns = WorkFeatures.of(now).describe(now.share) | activity.describe(now)
        return self.table(columns, self.inputs.encode(attributes))

    def table(self, columns: Mapping[str, Floats], inputs: Floats) -> Features:
        columns = {**columns, "marked": columns["marked"] * (1 - self.unseen)}
        return np.vstack([*(columns[name] for name in NAMES), inputs.T]).T


def with_plan_of(last: Snapshot, now: Snapshot) -> Snapshot:
    """Keep room for work that is not announced yet, where the course does not say how much.

    That is when the plan weighs less than last year's, and stops well before it did.
    """
    total = float(last.weight.sum())
    if now.course.total_weight or now.weight.sum() >= total or not len(now.learners):
        return now
    horizon = float(np.median(now.day - now.start))
    if max(_last_due(now), horizon) + _PLAN_SLACK_DAYS >= _last_due(last):
        return now
    return replace(now, course=replace(now.course, total_weight=total))


def _last_due(year: Snapshot) -> float:
    own_days = (year.due - year.start[:, None])[:, year.weight > 0]
    return float(np.median(own_days.max(axis=1, initial=0)))


def _unseen(end: Snapshot) -> Floats:
    """The least share of each outcome that must have come from something other than marks."""
    marks = (np.nan_to_num(end.mark) * end.share).sum(axis=1)
    gap = np.nan_to_num(end.outcome / end.course.grading.scale - marks)
    return np.asarray(np.abs(gap) / np.maximum(np.where(gap > 0, 1 - marks, marks), 0.05))
