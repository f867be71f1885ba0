"""Made-up courses drawn from a real year, so that the starter also fits schools unlike its own.

Each has a sample of the year's learners, and differs at random in how many of them stop working,
in its marking and weights, and in which data its platform sends.
"""

from dataclasses import replace

import numpy as np

from trustcast.arrays import Ints
from trustcast.state import Snapshot
from trustcast.state.snapshot import LEAD
from trustcast.training.cohort import TrainingCohort
from trustcast.training.dataset import reweighted

_SIZES = (5, 20, 40, 80, 160, 320, 320)  # learners
_MAX_SELECTION = 4.5  # at which about 2 learners in 100 end at high risk


def variant(cohort: TrainingCohort, rng: np.random.Generator) -> TrainingCohort:
    rows = _sample(cohort, rng)
    final = cohort.snapshot.only(rows)
    for change in (_other_marking, _other_records, _other_platform, reweighted):
        final = change(final, rng)
    return TrainingCohort(cohort.name, final, cohort.usable[rows], cohort.attributes.iloc[rows])


def _sample(cohort: TrainingCohort, rng: np.random.Generator) -> Ints:
    """In half of the variants, those who missed work are less likely to be drawn."""
    final = cohort.snapshot
    missed = (final.share * np.isnan(final.handed_in)).sum(axis=1)
    selection = rng.uniform(0, _MAX_SELECTION) if rng.random() < 0.5 else rng.normal(0, 0.3)
    weight = cohort.usable * np.exp(-selection * np.sqrt(missed))
    size = min(rng.choice(_SIZES), cohort.usable.sum() // 3 + 1)
    return np.sort(rng.choice(len(weight), size, replace=False, p=weight / weight.sum()))


def _other_marking(final: Snapshot, rng: np.random.Generator) -> Snapshot:
    """Harder or easier, and slower or quicker."""
    wait = (final.marked - final.handed_in) * rng.uniform(0.2, 1.3)
    mark = np.maximum(final.mark, 0) ** rng.lognormal(0.05, 0.3)
    return replace(final, mark=mark, marked=final.handed_in + wait)


def _other_records(final: Snapshot, rng: np.random.Generator) -> Snapshot:
    """Some schools send no submissions, no due dates or no withdrawals."""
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
