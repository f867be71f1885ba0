"""Whether a model whose predictions used to change every week now sends old ones again."""

from collections.abc import Mapping
from itertools import dropwhile, pairwise

import numpy as np

from trustcast.course.calendar import Calendar
from trustcast.limits import MIN_CELL_SIZE
from trustcast.trust.weekly_predictions import WeeklyPredictions

REPEATS = 2  # weeks in which nobody's changed
CHANGES = 3  # weeks before those, at least; in all of them, most learners' changed


def repeating(weeks: Mapping[int, WeeklyPredictions], calendar: Calendar) -> bool:
    """A model that reads only marks stands still between them, and any may in a holiday."""
    numbers = sorted(weeks, reverse=True)
    shares: list[float] = []
    for later, earlier in pairwise(numbers):
        share = _changed_share(weeks[later], weeks[earlier])
        holiday = calendar.on_break(np.arange(7.0 * earlier, 7.0 * later)).any()
        if share is None or (holiday and share <= 0.5):
            continue
        if share and len(shares) < REPEATS:
            return False
        shares.append(share)
    before = list(dropwhile(lambda share: share == 0, shares))
    return len(before) >= CHANGES and min(before) > 0.5


def _changed_share(later: WeeklyPredictions, earlier: WeeklyPredictions) -> float | None:
    rows = earlier.keys.get_indexer(later.keys)
    if (rows >= 0).sum() < MIN_CELL_SIZE:
        return None
    differs = later.probabilities[rows >= 0] != earlier.probabilities[rows[rows >= 0]]
    return float(differs.any(axis=1).mean())
