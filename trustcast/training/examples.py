"""What models learn from: past learners as they stood in each week, and how they ended."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import lru_cache

import numpy as np

from trustcast.arrays import Flags, Floats, Ints, Keys
from trustcast.course.grading import Grading
from trustcast.features import Features, activity
from trustcast.features.extractor import FeatureExtractor
from trustcast.features.work import WorkFeatures
from trustcast.state import Snapshot
from trustcast.training import next_work
from trustcast.training.cohort import TrainingCohort
from trustcast.training.history import MOST_YEARS
from trustcast.trust.weekly_predictions import keys


@dataclass(frozen=True)
class Examples:
    """A row for each learner and week."""

    features: Features
    average: Floats  # the final one, as a fraction of the scale
    learner: Keys  # folds must keep a learner's rows together
    year: Ints
    progress: Floats  # through the learner's own year, from 0 to 1
    soon: Floats  # how their next work went: see `next_work.outcomes`

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        names = (each.name for each in fields(cls))
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def __len__(self) -> int:
        return len(self.average)

    def __getitem__(self, rows: Ints | Flags) -> "Examples":
        return Examples(*(getattr(self, each.name)[rows] for each in fields(self)))

    def classes(self, grading: Grading) -> Ints:
        return grading.classify(self.average * grading.scale)


def gather(
    years: Sequence[TrainingCohort], extractor: FeatureExtractor
) -> tuple[Examples, Examples]:
    """The years as they were, and as they would have been had their work been weighted otherwise.

    Under one plan, the weight marked, the pieces done and the time left all move together. The
    second set parts them, so that what is learnt still holds when the plan changes.
    """
    numbered = (
        [replace(each, year=each.year + number) for each in _of_year(past, extractor)]
        for number, past in enumerate(years)
    )
    real, reweighted = map(Examples.joined, zip(*numbered, strict=True))
    return real, reweighted


def progress(now: Snapshot) -> Floats:
    """Each learner's own week, as a share of the course's."""
    return np.clip(np.ceil((now.day - now.start) / 7) / now.course.calendar.weeks, 0, 1)


@lru_cache(maxsize=MOST_YEARS + 1)
def _of_year(past: TrainingCohort, extractor: FeatureExtractor) -> list[Examples]:
    end, inputs = past.snapshot, extractor.inputs.encode(past.attributes)
    learner, chance = keys(end.learners), np.random.default_rng(len(end.learners))
    first, last = end.start[past.usable].min(), end.end[past.usable].max()
    both: tuple[list[Examples], ...] = [], []
    for week in range(int(first // 7) + 1, int(np.ceil(last / 7)) + 1):
        then = end.rewound(7 * week)
        rows, work, visits = (
            then.active & past.usable,
            WorkFeatures.of(then),
            activity.describe(then),
        )
        for found, plan in zip(both, (end, _reweighted(end, chance)), strict=True):
            features = extractor.table(work.describe(plan.share) | visits, inputs)
            average, soon = (
                plan.average / end.course.grading.scale,
                next_work.outcomes(plan, then.day),
            )
            year = np.zeros(len(learner), int)
            found.append(Examples(features, average, learner, year, progress(then), soon)[rows])
    return [Examples.joined(found) for found in both]


def _reweighted(end: Snapshot, chance: np.random.Generator) -> Snapshot:
    if not np.isnan(end.outcome).all():  # nobody knows what a stated outcome would have been
        return end
    weight = end.weight if end.weight.any() else np.ones_like(end.weight)
    dropped = np.where(chance.random(len(weight)) < 0.1, 1e-3, 1)
    other = weight * chance.lognormal(0, 0.6, len(weight)) * dropped
    return replace(end, weight=other * weight.sum() / other.sum())
