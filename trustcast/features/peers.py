"""Features of the whole class, the same for each learner in it.

They tell the starter model what kind of course it is in. No other model reads them: a school has
too few years to learn their effect, and would only use them to tell those years apart.
"""

import numpy as np

from trustcast.arrays import Floats, logit
from trustcast.features.work import WorkFeatures
from trustcast.state import Snapshot

MARKS = ("mark_spread", "mark_noise")
WORK = ("diligence",)
TIMING = ("late_share",)
ACTIVITY = ("has_activity",)
NAMES = (*MARKS, *WORK, *TIMING, *ACTIVITY)

_USUAL_HANDED_IN = 0.85
_PRIOR_LEARNERS, _PRIOR_SHARE = 5, 0.03  # a number and a share of the class, who are usual
_SETTLED_DAYS = (7, 21)  # past its due date, from when a piece of work counts in full
_USUAL_SPREAD, _USUAL_NOISE, _USUAL_LATE = 0.16, 0.12, 0.13
_PRIOR_PIECES = 20  # of work, which are usual in those three ways
_LATE_DAYS = 2
USUAL = {"mark_spread": 1, "mark_noise": 1, "diligence": 0, "late_share": _USUAL_LATE}


def extract(snapshot: Snapshot, work: WorkFeatures) -> dict[str, Floats]:
    pieces = snapshot.share.T[work.columns] * work.columns.sum()  # 1 for a mean assessment
    values = {
        "diligence": _diligence(snapshot, work, pieces),
        "late_share": _late_share(work, pieces),
        "has_activity": float(snapshot.seen.any()),
    } | _spreads(work, pieces)
    return {name: np.full(len(snapshot.learners), value) for name, value in values.items()}


def _diligence(snapshot: Snapshot, work: WorkFeatures, pieces: Floats) -> float:
    """How far above the usual share of the work due the class has handed in, in log-odds.

    A low share may only mean that data are missing, or that work comes late. So this is never
    negative, and is the higher of a quick reading and a slow one.
    """
    began = ~(snapshot.left < snapshot.start) & (snapshot.joined < snapshot.day)
    owed = pieces * (work.expected & began & work.handed_in.any(axis=1, keepdims=True))
    prior, rate = _PRIOR_LEARNERS + _PRIOR_SHARE * began.sum(), _USUAL_HANDED_IN
    for days in _SETTLED_DAYS:
        weight = owed * np.minimum(work.days_past_due / days, 1) ** 2
        handed_in = (weight * work.handed_in).sum() + prior * _USUAL_HANDED_IN
        rate = max(rate, handed_in / (weight.sum() + prior))
    return float(logit(rate) - logit(_USUAL_HANDED_IN))


def _late_share(work: WorkFeatures, pieces: Floats) -> float:
    """Where much comes in late, being overdue says less."""
    weight = pieces * (work.handed_in & (work.days_past_due > _SETTLED_DAYS[0]))
    return _shrunk((weight * (work.late > _LATE_DAYS)).sum(), weight.sum(), _USUAL_LATE)


def _spreads(work: WorkFeatures, pieces: Floats) -> dict[str, float]:
    """Standard deviations over the usual ones: of marks for the same work, and of one learner."""
    weight = pieces * work.marked
    means = work.mark.sum(axis=1) / np.maximum(work.marked.sum(axis=1), 1)
    gap, total = work.mark - means[:, None], np.maximum(weight.sum(axis=0), 1e-9)
    residual = gap - (weight * gap).sum(axis=0) / total
    freedom = weight.sum() - ((weight**2).sum(axis=0) / total).sum()
    spread = _shrunk((weight * gap**2).sum(), weight.sum(), _USUAL_SPREAD**2)
    noise = _shrunk((weight * residual**2).sum(), freedom, _USUAL_NOISE**2)
    return {"mark_spread": spread**0.5 / _USUAL_SPREAD, "mark_noise": noise**0.5 / _USUAL_NOISE}


def _shrunk(total: float, weight: float, usual: float) -> float:
    return float((total + _PRIOR_PIECES * usual) / (weight + _PRIOR_PIECES))
