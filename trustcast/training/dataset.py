"""Turns past cohorts into examples: each learner as they stood in each week."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pandas as pd

from trustcast.arrays import Floats, Ints, Keys
from trustcast.features import NAMES
from trustcast.features.extractor import FeatureExtractor
from trustcast.features.inputs import InputEncoder
from trustcast.models.examples import Examples
from trustcast.state import Snapshot
from trustcast.training import next_work
from trustcast.training.cohort import TrainingCohort
from trustcast.training.history import MAX_BORROWED_YEARS, MAX_YEARS
from trustcast.training.outcomes import follow_marks, unassessed_share

_PART_ROWS = 2048


def fit_extractor(cohorts: Sequence[TrainingCohort]) -> FeatureExtractor:
    attributes = pd.concat([each.attributes[each.usable] for each in cohorts] or [pd.DataFrame()])
    snapshots = [(cohort.snapshot, cohort.usable) for cohort in cohorts]
    return FeatureExtractor(InputEncoder.fit(attributes), unassessed_share(snapshots))


@dataclass(frozen=True)
class ExampleSets:
    """The real examples, and the same rows with the work weighted at random. Both are in parts.

    Under one plan, the weight marked, the pieces done and the time left are collinear. The second
    set separates them, so that the fit still holds when the plan changes.
    """

    real: list[Examples]
    augmented: list[Examples]
    learner: Keys  # of each row of either set
    year: Ints

    def joined(self) -> Examples:
        """The real examples as one table, which is a copy."""
        return replace(Examples.concatenate(self.real), year=self.year)


def build(cohorts: Sequence[TrainingCohort], extractor: FeatureExtractor) -> ExampleSets:
    sets = [_of_cohort(cohort, extractor) for cohort in cohorts]
    real = [part for parts, _ in sets for part in parts] or [Examples.none(len(NAMES))]
    return ExampleSets(
        real,
        augmented=[part for _, parts in sets for part in parts],
        learner=np.concatenate([part.learner for part in real]),
        year=np.repeat(np.arange(len(sets)), [sum(map(len, parts)) for parts, _ in sets]),
    )


def progress(snapshot: Snapshot) -> Floats:
    """Each learner's own week, as a share of the course's weeks."""
    own_week = np.ceil((snapshot.day - snapshot.start) / 7)
    return np.clip(own_week / snapshot.course.calendar.weeks, 0, 1)


@lru_cache(maxsize=MAX_YEARS + MAX_BORROWED_YEARS)
def _of_cohort(
    cohort: TrainingCohort, extractor: FeatureExtractor
) -> tuple[list[Examples], list[Examples]]:
    """Each part has a week or, where those are small, several. Large ones are not copied again."""
    final, inputs = cohort.snapshot, extractor.encoder.encode(cohort.attributes)
    rng, weeks = np.random.default_rng(len(final.learners)), _weeks(cohort)
    pairs = [_of_week(cohort, extractor, inputs, w, [reweighted(final, rng)]) for w in weeks]
    size = max(_PART_ROWS // len(final.learners), 1)
    real, augmented = (
        [Examples.concatenate(each[at : at + size]) for at in range(0, len(each), size)]
        for each in zip(*pairs, strict=True)
    )
    return real, augmented


def _weeks(cohort: TrainingCohort) -> range:
    first, last = (
        cohort.snapshot.start[cohort.usable].min(),
        cohort.snapshot.end[cohort.usable].max(),
    )
    return range(int(first // 7) + 1, int(np.ceil(last / 7)) + 1)


def _of_week(
    cohort: TrainingCohort,
    extractor: FeatureExtractor,
    inputs: Floats,
    week: int,
    other_plans: Sequence[Snapshot] = (),
) -> list[Examples]:
    final, plans = cohort.snapshot, [cohort.snapshot, *other_plans]
    snapshot = final.rewound(7 * week)
    tables = extractor.under_plans(snapshot, [plan.share for plan in plans], inputs)
    return [
        Examples(
            features=features,
            average=plan.average / final.course.grading.scale,
            learner=cohort.keys,
            year=np.zeros(len(features), int),
            progress=progress(snapshot),
            next_work=next_work.targets(plan, snapshot.day),
        )[snapshot.active & cohort.usable]
        for plan, features in zip(plans, tables, strict=True)
    ]


def of_some_weeks(
    cohort: TrainingCohort, count: int, most: int, rng: np.random.Generator
) -> Examples:
    """At most that many learners in each of `count` evenly spaced weeks, with no inputs."""
    weeks, extractor = _weeks(cohort), fit_extractor([])
    inputs, parts = np.empty((len(cohort.usable), 0)), []
    for position in (np.arange(count) + rng.random()) * len(weeks) / count:
        (examples,) = _of_week(cohort, extractor, inputs, weeks[int(position)])
        parts.append(examples[np.sort(rng.permutation(len(examples))[:most])])
    return Examples.concatenate(parts)


class LazyExamples:
    """The rows of the real examples. Features are extracted only for the weeks that are read."""

    def __init__(self, cohorts: Sequence[TrainingCohort], extractor: FeatureExtractor) -> None:
        self._cohorts, self._extractor = cohorts, extractor
        self._parts = [(n, week) for n, cohort in enumerate(cohorts) for week in _weeks(cohort)]
        learners, stages = [], []
        for number, week in self._parts:
            cohort = cohorts[number]
            snapshot = cohort.snapshot.rewound(7 * week)
            rows = snapshot.active & cohort.usable
            learners.append(cohort.keys[rows])
            stages.append(progress(snapshot)[rows])
        self._starts = np.cumsum([0, *map(len, learners)])
        self.learner, self.progress = np.concatenate(learners), np.concatenate(stages)
        self.year = np.repeat([number for number, _ in self._parts], np.diff(self._starts))

    def __len__(self) -> int:
        return len(self.learner)

    def __getitem__(self, rows: Ints) -> Examples:
        """`rows` must be sorted, and not empty."""
        parts, found = self._starts.searchsorted(rows, "right") - 1, []
        inputs = [self._extractor.encoder.encode(each.attributes) for each in self._cohorts]
        for part in np.unique(parts):
            number, week = self._parts[part]
            (examples,) = _of_week(self._cohorts[number], self._extractor, inputs[number], week)
            found.append(examples[rows[parts == part] - self._starts[part]])
        return replace(Examples.concatenate(found), year=self.year[rows])


def reweighted(final: Snapshot, rng: np.random.Generator) -> Snapshot:
    if not follow_marks(final):
        return final  # such outcomes cannot be worked out for other weights
    if not np.isnan(final.outcome).all():
        final = replace(final, outcome=final.outcome * np.nan)
    if not final.gradebook.is_linear:
        return final
    weight = final.weight if final.weight.any() else np.ones_like(final.weight)
    dropped = np.where(rng.random(len(weight)) < 0.1, 1e-3, 1)
    random_weight = weight * rng.lognormal(0, 0.6, len(weight)) * dropped
    scheme = final.scheme.reweighted(random_weight * weight.sum() / random_weight.sum())
    return replace(final, scheme=scheme)
