"""Absence where no activity is sent, read from the work that a learner has not handed in."""

import numpy as np

from trustcast.arrays import Floats
from trustcast.features.work import MAX_OVERDUE_DAYS, WorkFeatures
from trustcast.state import Snapshot

_MIN_PEER_RATE = 1 / 3  # where fewer have handed it in, the data may be missing
_BRIEF_DAYS = 7  # for which work is overdue without that being absence


def overdue_for(snapshot: Snapshot, work: WorkFeatures, mean_days: Floats) -> Floats:
    """That feature, which is the length of their absence for learners with no graded work in."""
    if snapshot.seen.any():
        return mean_days
    days = np.clip(
        _days_absent(snapshot, work), np.minimum(mean_days, _BRIEF_DAYS), MAX_OVERDUE_DAYS
    )
    return np.where(work.handed_in.any(axis=0), mean_days, days)


def _days_absent(snapshot: Snapshot, work: WorkFeatures) -> Floats:
    """Days of term since the first piece that they owed and classmates did, or since any practice.

    A piece counts from when half of those classmates had it in, if that is after it was due.
    """
    done = work.peer_rate[:, 0] >= _MIN_PEER_RATE
    columns = np.flatnonzero(work.columns)[done]
    if not len(columns):
        return np.zeros(len(snapshot.learners))
    owed = (work.due & work.expected)[done].T & (snapshot.share[:, columns] > 0)
    usual = np.nanmedian(snapshot.handed_in[:, columns], axis=0)
    first = np.where(owed, np.maximum(snapshot.due[:, columns], usual), snapshot.day).min(axis=1)
    since = np.fmax(first, np.fmax.reduce(snapshot.handed_in, axis=1))
    holidays = np.flatnonzero(snapshot.course.calendar.on_break(np.arange(snapshot.day)))
    return np.asarray(snapshot.day - since - (len(holidays) - holidays.searchsorted(since)))
