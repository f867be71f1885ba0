"""The day on which a registry clears its list, withdrawing at once those who never began or paid.

Where that happens it is the year's largest wave of leavers, and its date moves from year to year.
So it is forecast apart from other leaving, whose model does not learn from it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trustcast.arrays import Floats, Ints
from trustcast.features import Features
from trustcast.features.table import column
from trustcast.results.risks import LEAVE_WEEKS
from trustcast.state import Snapshot

_FIRST_DAY, _LAST_DAY = -7, 42  # it is equally likely on each day between these
_MIN_SHARE, _MIN_LEARNERS = 0.02, 5  # who leave on that day
_VISITS_SLOPE = 6  # of the log of a learner's chance of being cleared, in their rank by visits


@dataclass(frozen=True)
class Clearing:
    probability: float = 0.0  # that a year has one
    size: float = 0.0  # as a share of the learners

    @classmethod
    def of(cls, years: Sequence[Snapshot]) -> "Clearing":
        """From a course's past. None is expected of a course that has never had one."""
        sizes = list(filter(None, map(_size, years)))
        return cls(len(sizes) / (len(years) + 0.5), float(np.mean(sizes))) if sizes else cls()

    def expected(self, now: Snapshot) -> float:
        """The share of the learners whom it is expected to remove in the next four weeks."""
        days, days_left = _LAST_DAY - _FIRST_DAY, _LAST_DAY - now.day
        if days_left <= 0 or _size(now):
            return 0
        soon = self.probability * min(days_left, 7 * LEAVE_WEEKS) / days
        return self.size * soon / (1 - self.probability * (1 - days_left / days))


def exposure(features: Features) -> Floats:
    """Each learner's chance of being cleared, up to a factor. It is mostly those least seen."""
    return np.exp(-_VISITS_SLOPE * column(features, "year_days_rank"))


def day_of(snapshot: Snapshot) -> float:
    """The day of a year's clearing, or NaN if it has had none."""
    return float(_FIRST_DAY + _daily_leavers(snapshot).argmax()) if _size(snapshot) else np.nan


def _daily_leavers(snapshot: Snapshot) -> Ints:
    left = snapshot.left[(snapshot.left >= _FIRST_DAY) & (snapshot.left < _LAST_DAY)]
    return np.bincount((left - _FIRST_DAY).astype(int), minlength=1)


def _size(snapshot: Snapshot) -> float:
    """The share of the learners that a year's clearing removed, or 0 if it has had none."""
    most = int(_daily_leavers(snapshot).max())
    listed = int(((snapshot.joined < _LAST_DAY) & ~(snapshot.left < _FIRST_DAY)).sum())
    return most / listed if most >= max(_MIN_LEARNERS, _MIN_SHARE * listed) else 0
