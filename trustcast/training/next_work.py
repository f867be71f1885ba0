"""What happened to the work of the weeks after a day: the targets of `NextWorkModel`."""

import numpy as np

from trustcast.arrays import Flags, Floats
from trustcast.state import Snapshot


def horizon(snapshot: Snapshot) -> int:
    """A quarter of the course, in weeks."""
    return max(snapshot.course.calendar.weeks // 4, 1)


def targets(later: Snapshot, day: float) -> Floats:
    """[learner, handing in | marks, weight | points] over the horizon that follows `day`."""
    return np.stack([handed_in(later, day), marks(later, day, day + 7 * horizon(later))], axis=1)


def handed_in(later: Snapshot, day: float) -> Floats:
    """The weight that fell due early enough in the horizon, and how much of it was handed in."""
    days = 7 * horizon(later)
    due = (later.due >= day) & (later.due < day + days * 5 / 6) & ~(later.handed_in < day)
    return _sums(later.share * due, later.handed_in < day + days)


def marks(later: Snapshot, day: float, until: float) -> Floats:
    """The weight marked between two days, and the points that it earned."""
    marked = (later.marked >= day) & (later.marked < until)
    return _sums(later.share * marked, np.fmax(later.mark.clip(0, 1), 0))


def _sums(weight: Floats, values: Floats | Flags) -> Floats:
    return np.column_stack([weight.sum(axis=1), (weight * values).sum(axis=1)])
