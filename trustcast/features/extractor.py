"""Extracts features in one way for past years and for the year being predicted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from trustcast.arrays import Floats
from trustcast.features import activity, habits, no_feed, peers
from trustcast.features.inputs import InputEncoder
from trustcast.features.table import NAMES, Features
from trustcast.features.work import WorkFeatures
from trustcast.state import Snapshot

_PLAN_SLACK_DAYS = 21


@dataclass(frozen=True)
class FeatureExtractor:
    encoder: InputEncoder
    unassessed: float  # the share of an outcome that no mark accounts for, such as an outside exam

    def extract(self, snapshot: Snapshot, attributes: pd.DataFrame) -> Features:
        return self.under_plans(snapshot, [snapshot.share], self.encoder.encode(attributes))[0]

    def under_plans(
        self, snapshot: Snapshot, shares: Sequence[Floats], inputs: Floats
    ) -> list[Features]:
        """The features under each way of weighting the same assessments."""
        work, tables = WorkFeatures.of(snapshot), []
        shared = activity.extract(snapshot) | habits.extract(snapshot)
        shared |= peers.extract(snapshot, work)
        for share in shares:
            columns = work.extract(share) | shared
            columns["overdue_for"] = no_feed.overdue_for(snapshot, work, columns["overdue_for"])
            columns |= _projected(snapshot, columns["mark"])
            columns["marked"] = columns["marked"] * (1 - self.unassessed)
            tables.append(np.vstack([*(columns[name] for name in NAMES), inputs.T]).T)
        return tables


def _projected(snapshot: Snapshot, mean_mark: Floats) -> dict[str, Floats]:
    """`mark` and `marked` such that a forecast runs from the least to the most still possible.

    With dropped marks, caps or extra credit, the shares alone do not give that range.
    """
    gradebook = snapshot.gradebook
    if gradebook.is_linear:
        return {}
    earned = gradebook.earned
    marked = np.round(np.maximum(1 - (gradebook.most - earned), 0), 12)
    mark = np.where(marked > 0, earned / np.maximum(marked, 1e-12), mean_mark)
    return {"mark": mark, "marked": marked}


def with_plan_of(last_year: Snapshot, current: Snapshot) -> Snapshot:
    """Reserve weight for work that is not announced yet, where the course states no total.

    That is when the plan weighs less than last year's, and stops well before it did.
    """
    total = last_year.scheme.divisor
    if current.course.total_weight or current.scheme.divisor >= total or not len(current.learners):
        return current
    elapsed = float(np.median(current.day - current.start))
    if max(_last_due(current), elapsed) + _PLAN_SLACK_DAYS >= _last_due(last_year):
        return current
    return replace(current, course=replace(current.course, total_weight=total))


def _last_due(snapshot: Snapshot) -> float:
    """The last due date, in days from the median learner's own start."""
    own_days = (snapshot.due - snapshot.start[:, None])[:, snapshot.weight > 0]
    return float(np.median(own_days.max(axis=1, initial=0)))
