"""How the outcomes that a school stated relate to the marks."""

from collections.abc import Iterable

import numpy as np

from trustcast.arrays import Flags, Floats
from trustcast.state import Snapshot


def unassessed_share(years: Iterable[tuple[Snapshot, Flags]]) -> float:
    """The share of an outcome that no mark accounts for, such as an exam held elsewhere.

    It is the least that explains 98% of the outcomes of the learners flagged in each year.
    """
    shares = np.concatenate([_least_unassessed(final)[usable] for final, usable in years])
    share = float(np.quantile(shares, 0.98))
    return min(share, 0.95) if share > 0.01 else 0


def _least_unassessed(final: Snapshot) -> Floats:
    marks = (np.nan_to_num(final.mark) * final.share).sum(axis=1)
    gap = np.nan_to_num(final.outcome / final.course.grading.scale - marks)
    return np.asarray(np.abs(gap) / np.maximum(np.where(gap > 0, 1 - marks, marks), 0.05))
