"""Made-up courses drawn from a real year, so that the starter also fits schools unlike its own.

Each has a sample of the year's learners, and differs at random in how many of them stop working,
in its deadlines, marking and weights, and in what its platform sends. The share of work missed and
the mean mark are drawn afresh, so that the starter gains nothing by recognising the real course.
"""

from dataclasses import replace

import numpy as np

from trustcast.arrays import Ints
from trustcast.state import Snapshot
from trustcast.state.snapshot import LEAD
from trustcast.training.cohort import TrainingCohort
from trustcast.training.dataset import reweighted

_SIZES = (5, 20, 40, 80, 160, 320, 320)  # learners
_TILTS = np.r_[np.linspace(-3, 0, 13), np.geomspace(0.2, 30, 40)]
_MEAN_MARK = 0.72
_EXPONENTS = np.geomspace(0.4, 2.5, 40)


def variant(cohort: TrainingCohort, rng: np.random.Generator) -> TrainingCohort:
    rows = _sample(cohort, rng)
    final = cohort.snapshot.only(rows)
    changes = (_slips, _other_deadlines, _other_spread, _other_marking, _other_records)
    for change in (*changes, _other_platform, reweighted):
        final = change(final, rng)
    return TrainingCohort(cohort.name, final, cohort.usable[rows], cohort.attributes.iloc[rows])


def _sample(cohort: TrainingCohort, rng: np.random.Generator) -> Ints:
    """Half of the variants miss about as much work as the Open University, and half less."""
    final = cohort.snapshot
    missed = (final.share * np.isnan(final.handed_in)).sum(axis=1)
    target = rng.normal(0.3, 0.06) if rng.random() < 0.5 else 0.02 * 12 ** rng.random()
    weights = cohort.usable * np.exp(-_TILTS[:, None] * missed ** rng.uniform(0.5, 1.5))
    weight = weights[np.abs((weights * missed).sum(axis=1) / weights.sum(axis=1) - target).argmin()]
    size = min(rng.choice(_SIZES), cohort.usable.sum() // 3 + 1)
    return np.sort(rng.choice(len(weight), size, replace=False, p=weight / weight.sum()))


def _slips(final: Snapshot, rng: np.random.Generator) -> Snapshot:
    """In some schools anybody may miss a piece of work, without being about to give up."""
    rate = rng.uniform(0, 0.12) if rng.random() < 0.35 else 0
    kept = np.where(rng.random(final.mark.shape) < rate, np.nan, 1)
    return replace(
        final, handed_in=final.handed_in * kept, marked=final.marked * kept, mark=final.mark * kept
    )


def _other_deadlines(final: Snapshot, rng: np.random.Generator) -> Snapshot:
    """In some schools work often comes late, from some learners more than others, at no cost."""
    rate, shape = rng.uniform(0, 0.4) if rng.random() < 0.4 else 0, final.handed_in.shape
    late = rng.random(shape) < 2 * rate * rng.random((shape[0], 1))
    delay = rng.exponential(rng.uniform(4, 12), shape) * (late & (final.handed_in > final.due - 7))
    return replace(final, handed_in=final.handed_in + delay, marked=final.marked + delay)


def _other_spread(final: Snapshot, rng: np.random.Generator) -> Snapshot:
    """Marks differ more or less between assessments, between learners, and for one learner."""
    marked = ~np.isnan(final.mark)
    means = (np.nansum(final.mark, axis=0) + _MEAN_MARK) / (marked.sum(axis=0) + 1)
    level = np.average(means, weights=final.share.sum(axis=0) + 1e-9)
    gap = final.mark - means
    ability = (np.nansum(gap, axis=1) / np.maximum(marked.sum(axis=1), 1))[:, None]
    gap = rng.lognormal(-0.05, 0.2) * (ability + rng.lognormal(-0.05, 0.25) * (gap - ability))
    return replace(final, mark=np.clip(level + rng.random() * (means - level) + gap, 0, 1))


def _other_marking(final: Snapshot, rng: np.random.Generator) -> Snapshot:
    """Harder or easier, and slower or quicker."""
    wait = (final.marked - final.handed_in) * rng.uniform(0.2, 1.3)
    marks, given = np.maximum(final.mark, 0), ~np.isnan(final.mark) & (final.share > 0)
    means = (marks[given] ** _EXPONENTS[:, None]).sum(axis=1) / max(given.sum(), 1)
    mark = marks ** _EXPONENTS[np.abs(means - rng.normal(_MEAN_MARK, 0.07)).argmin()]
    return replace(final, mark=mark, marked=final.handed_in + wait)


def _other_records(final: Snapshot, rng: np.random.Generator) -> Snapshot:
    """Some schools send no submissions, no due dates or no withdrawals.

    None has marks for work of weight 0, whose meaning only a course's own past can tell.
    """
    final = replace(final, mark=np.where(final.share.any(axis=0), final.mark, np.nan))
    if rng.random() < 0.15:
        final = replace(final, handed_in=final.marked)
    if rng.random() < 0.08:
        final = replace(final, due=np.broadcast_to(final.end[:, None], final.due.shape))
    if rng.random() < 0.25:
        final = replace(final, left=np.full(len(final.left), np.nan))
    return final


def _other_platform(final: Snapshot, rng: np.random.Generator) -> Snapshot:
    """Some have no activity feed, or none before the start, or a platform that is little used."""
    kept = rng.choice([0, rng.uniform(0.1, 1), 1], p=[0.12, 0.28, 0.6])
    activity = final.activity * (rng.random(final.activity.shape) < kept)
    activity[:, :LEAD] *= rng.random() < 0.7
    return replace(final, activity=activity)
