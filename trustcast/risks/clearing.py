"""The day on which a registry clears its list, withdrawing at once those who never began or paid.

Where that happens it is the year's largest wave of leavers, and its date moves from year to year.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trustcast.results.risks import LEAVE_WEEKS
from trustcast.state import Snapshot

_FIRST_DAY, _LAST_DAY = -7, 42  # it is equally likely on each day between these
_MIN_SHARE, _MIN_LEARNERS = 0.02, 5  # who leave on that day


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


def _size(snapshot: Snapshot) -> float:
    """The share of the learners that a year's clearing removed, or 0 if it has had none."""
    left = snapshot.left[(snapshot.left >= _FIRST_DAY) & (snapshot.left < _LAST_DAY)]
    most = int(np.bincount((left - _FIRST_DAY).astype(int), minlength=1).max())
    listed = int(((snapshot.joined < _LAST_DAY) & ~(snapshot.left < _FIRST_DAY)).sum())
    return most / listed if most >= max(_MIN_LEARNERS, _MIN_SHARE * listed) else 0
