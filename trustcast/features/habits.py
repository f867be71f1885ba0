"""Features of all of a learner's work, whatever its weight. Practice shows habits too."""

import numpy as np

from trustcast.arrays import Floats
from trustcast.features.work import due_before_joining
from trustcast.state import Snapshot

MARKS = ("practice_gap",)
HANDING_IN = ("skipped", "extra", "carried")
NAMES = (*MARKS, *HANDING_IN)

_PRIOR_MARKS, _USUAL_MARK, _USUAL_SD = 5, 0.7, 0.15  # so that a few marks give a mild gap
_LEAST_SD = 0.1  # marks that hardly differ, as for taking part, say little


def extract(snapshot: Snapshot) -> dict[str, Floats]:
    """`carried` is the weight handed in before the start, as by someone who repeats the year."""
    handed_in, rate = ~np.isnan(snapshot.handed_in), _peer_rate(snapshot)
    return {
        "practice_gap": _practice_gap(snapshot),
        "skipped": (~handed_in * rate**2).sum(axis=1) / ((rate**2).sum(axis=1) + 0.5),
        "extra": (handed_in - rate).sum(axis=1) / np.sqrt((rate * (1 - rate)).sum(axis=1) + 0.25),
        "carried": (snapshot.share * (snapshot.handed_in < snapshot.start[:, None])).sum(axis=1),
    }


def _peer_rate(snapshot: Snapshot) -> Floats:
    """The share who handed each piece in, of those for whom it is due too, or is not yet either."""
    began = np.maximum(snapshot.start, snapshot.joined) < snapshot.day
    enrolled, is_due = began & np.isnan(snapshot.left), snapshot.due < snapshot.day
    handed_in = ~np.isnan(snapshot.handed_in)
    rates = [
        (handed_in & among).sum(axis=0) / np.maximum(among.sum(axis=0), 1)
        for among in (is_due & enrolled[:, None], ~is_due & enrolled[:, None])
    ]
    too_early = due_before_joining(snapshot, snapshot.due.T, snapshot.handed_in.T).T
    return np.asarray(np.where(is_due, *rates) * ~(snapshot.excused | too_early))


def _practice_gap(snapshot: Snapshot) -> Floats:
    """Marks for work of weight 0, in standard deviations from classmates'."""
    mark = snapshot.mark[:, ~snapshot.share.any(axis=0)]
    marked = ~np.isnan(mark)
    count = marked.sum(axis=0) + _PRIOR_MARKS
    mean = (np.where(marked, mark, 0).sum(axis=0) + _PRIOR_MARKS * _USUAL_MARK) / count
    gap = np.where(marked, mark - mean, 0)
    sd = np.sqrt(((gap**2).sum(axis=0) + _PRIOR_MARKS * _USUAL_SD**2) / count)
    return np.asarray((gap / np.maximum(sd, _LEAST_SD)).sum(axis=1) / (marked.sum(axis=1) + 1))
