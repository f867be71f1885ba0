"""A ceiling on the prospects of a learner who has handed nothing in and has long been away.

It holds whatever a model has learnt, since a small or unusual history may have nobody like them.
"""

import numpy as np

from trustcast.arrays import Flags, Floats
from trustcast.features import Features
from trustcast.features.table import column

_IDLE_DAYS, _CEILING = (7, 14, 21, 42), (1, 0.45, 0.3, 0.15)


def ceiling(features: Features) -> Floats:
    """The most that each learner's probability of earning any more points can be."""
    handed_in = column(features, "has_marks") + column(features, "waiting") > 0
    has_feed = column(features, "has_activity") > 0
    days = np.where(has_feed, column(features, "idle"), column(features, "overdue_for"))
    return np.where(handed_in, 1, np.interp(days, _IDLE_DAYS, _CEILING))


def is_long(features: Features) -> Flags:
    return ceiling(features) < 0.5
