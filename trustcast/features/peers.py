"""Features of the whole class, the same for each learner in it.

They tell the starter model what kind of course it is in. No other model reads them: a school has
too few years to learn their effect, and would only use them to tell those years apart.
"""

import numpy as np
from scipy.special import logit

from trustcast.arrays import Floats
from trustcast.features.work import WorkFeatures
from trustcast.state import Snapshot

WORK = ("diligence",)
ACTIVITY = ("has_activity",)
NAMES = (*WORK, *ACTIVITY)

_USUAL_HANDED_IN = 0.85
_PRIOR_LEARNERS, _PRIOR_SHARE = 5, 0.03  # a number and a share of the class, who are usual
_SETTLED_DAYS = 7  # past its due date, from when a piece of work counts in full


def extract(snapshot: Snapshot, work: WorkFeatures, share: Floats) -> dict[str, Floats]:
    values = {
        "diligence": _diligence(snapshot, work, share),
        "has_activity": float(snapshot.activity.any()),
    }
    return {name: np.full(len(snapshot.learners), value) for name, value in values.items()}


def _diligence(snapshot: Snapshot, work: WorkFeatures, share: Floats) -> float:
    """How far above the usual share of the work due the class has handed in, in log-odds.

    It is never negative, because a low share may only mean that data are missing.
    """
    began = ~(snapshot.left < snapshot.start) & (snapshot.joined < snapshot.day)
    owed = work.expected & began & work.handed_in.any(axis=1, keepdims=True)
    settled = np.minimum(work.days_past_due / _SETTLED_DAYS, 1) ** 2
    weight = share.T[work.columns] * len(settled) * settled * owed
    prior = _PRIOR_LEARNERS + _PRIOR_SHARE * began.sum()
    rate = ((weight * work.handed_in).sum() + prior * _USUAL_HANDED_IN) / (weight.sum() + prior)
    return max(float(logit(rate) - logit(_USUAL_HANDED_IN)), 0)
