"""Turns past cohorts into examples: each learner as they stood in each week."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from trustcast.arrays import Floats
from trustcast.features import NAMES
from trustcast.features.extractor import FeatureExtractor
from trustcast.features.inputs import InputEncoder
from trustcast.models.examples import Examples
from trustcast.state import Snapshot
from trustcast.training import next_work
from trustcast.training.cohort import TrainingCohort
from trustcast.training.history import MAX_BORROWED_YEARS, MAX_YEARS
from trustcast.training.outcomes import unassessed_share
from trustcast.trust.weekly_predictions import keys


def fit_extractor(cohorts: Sequence[TrainingCohort]) -> FeatureExtractor:
    attributes = pd.concat([each.attributes[each.usable] for each in cohorts] or [pd.DataFrame()])
    snapshots = [(cohort.snapshot, cohort.usable) for cohort in cohorts]
    return FeatureExtractor(InputEncoder.fit(attributes), unassessed_share(snapshots))


def build(
    cohorts: Sequence[TrainingCohort], extractor: FeatureExtractor, *, augment: bool
) -> list[Examples]:
    """The real examples and, with `augment`, a second set with the work weighted at random.

    Under one plan, the weight marked, the pieces done and the time left are collinear. The second
    set separates them, so that the fit still holds when the plan changes.
    """
    if not cohorts:
        return [Examples.none(len(NAMES))]
    numbered = (
        [replace(part, year=part.year + number) for part in _of_cohort(cohort, extractor, augment)]
        for number, cohort in enumerate(cohorts)
    )
    return [Examples.concatenate(parts) for parts in zip(*numbered, strict=True)]


def progress(snapshot: Snapshot) -> Floats:
    """Each learner's own week, as a share of the course's weeks."""
    own_week = np.ceil((snapshot.day - snapshot.start) / 7)
    return np.clip(own_week / snapshot.course.calendar.weeks, 0, 1)


@lru_cache(maxsize=MAX_YEARS + MAX_BORROWED_YEARS)
def _of_cohort(
    cohort: TrainingCohort, extractor: FeatureExtractor, augment: bool
) -> list[Examples]:
    final, inputs = cohort.snapshot, extractor.encoder.encode(cohort.attributes)
    learner, year = keys(final.learners), np.zeros(len(final.learners), int)
    rng = np.random.default_rng(len(learner))
    first, last = final.start[cohort.usable].min(), final.end[cohort.usable].max()

    def examples(week: int) -> list[Examples]:
        snapshot = final.rewound(7 * week)
        plans = [final, reweighted(final, rng)] if augment else [final]
        tables = extractor.under_plans(snapshot, [plan.share for plan in plans], inputs)
        return [
            Examples(
                features=features,
                average=plan.average / final.course.grading.scale,
                learner=learner,
                year=year,
                progress=progress(snapshot),
                next_work=next_work.targets(plan, snapshot.day),
            )[snapshot.active & cohort.usable]
            for plan, features in zip(plans, tables, strict=True)
        ]

    weeks = map(examples, range(int(first // 7) + 1, int(np.ceil(last / 7)) + 1))
    return [Examples.concatenate(parts) for parts in zip(*weeks, strict=True)]


def reweighted(final: Snapshot, rng: np.random.Generator) -> Snapshot:
    if not np.isnan(final.outcome).all():  # a stated outcome cannot be worked out for other weights
        return final
    if not final.gradebook.is_linear:
        return final
    weight = final.weight if final.weight.any() else np.ones_like(final.weight)
    dropped = np.where(rng.random(len(weight)) < 0.1, 1e-3, 1)
    random_weight = weight * rng.lognormal(0, 0.6, len(weight)) * dropped
    scheme = final.scheme.reweighted(random_weight * weight.sum() / random_weight.sum())
    return replace(final, scheme=scheme)
