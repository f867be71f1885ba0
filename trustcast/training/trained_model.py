"""What a course learns from its history: the projection, and how it did on learners left out."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from trustcast.arrays import Floats, Ints
from trustcast.course.definition import Course
from trustcast.features.extractor import FeatureExtractor
from trustcast.models import projection
from trustcast.models.projection import Projection
from trustcast.models.recalibration import NextWork
from trustcast.training import examples
from trustcast.training.cohort import TrainingCohort
from trustcast.training.examples import Examples
from trustcast.training.history import ENOUGH, FEWEST_FINISHED
from trustcast.trust.between_year_variance import drift

SERVED = 3  # networks, whose outputs are averaged
FOLDS = 3


@dataclass(frozen=True)
class TrainedModel:
    extractor: FeatureExtractor
    projection: Projection
    next_work: NextWork
    examples: Examples
    probabilities: Floats  # for each example, from a network that had not seen it
    grade: Floats
    drift: float  # how far off a whole year's beliefs tend to be, in log-odds
    borrowed: tuple[str, ...]
    learners: int
    weeks: int  # of the shortest year learnt from
    version: str

    def like(self, progress: Floats) -> Ints:
        """An example of each past learner, as far into the course as today's learners are."""
        past = self.examples
        person = past.learner // 1024 + past.year.astype(np.uint64)
        wanted = np.sort(progress)[(person % len(progress)).astype(int)]
        distance = np.abs(past.progress - wanted)
        # Within half a week or, if hardly anyone was ever there, as near as there is.
        nearest = np.partition(distance, min(FEWEST_FINISHED, len(past) - 1))[
            :FEWEST_FINISHED
        ].max()
        near = np.flatnonzero(distance <= max(nearest, 0.51 / self.weeks))
        near = near[np.argsort(distance[near], kind="stable")]
        return np.sort(near[np.unique(person[near], return_index=True)[1]])


@lru_cache(maxsize=4)
def train(years: tuple[TrainingCohort, ...], name: str, course: Course) -> TrainedModel:
    """For the year `course` of the course `name`. The same history always gives the same lesson."""
    extractor, grading = FeatureExtractor.of(years), course.grading
    real, reweighted = examples.gather(years, extractor)
    both = Examples.joined([real, reweighted])
    weight = np.array([_relevance(past, name, course) for past in years])[both.year]
    learners = np.array([past.usable.sum() for past in years])
    by_year = learners.sum() - learners.max() >= max(ENOUGH, learners.max() / 3)
    folds = np.unique((both.year if by_year else both.learner) % FOLDS, return_inverse=True)[1]
    without = [np.where(folds == fold, 1e-12, weight) for fold in range(folds.max() + 1)]
    networks, usual = projection.train(both, np.array([weight] * SERVED + without))

    fold_models, folds = (
        [Projection([n], usual, grading) for n in networks[SERVED:]],
        folds[: len(real)],
    )
    # A year left out errs by its own drift, which is no sign of overfitting.
    trusted = 1 if by_year else projection.fit_shrinkage(fold_models, real, folds)
    served = Projection(networks[:SERVED], usual, grading, trusted)
    probabilities, grade = _unseen(
        [replace(judge, trusted=trusted) for judge in fold_models], real, folds
    )
    borrowed = tuple(sorted({past.name.course for past in years} - {name}))
    left_out = real.year if by_year else None
    return TrainedModel(
        extractor=extractor,
        projection=served,
        next_work=NextWork.fit(served, real, weight[: len(real)]),
        examples=real,
        probabilities=probabilities,
        grade=grade,
        drift=drift(probabilities, real.classes(grading), real.progress, left_out, bool(borrowed)),
        borrowed=borrowed,
        learners=int(learners.sum()),
        weeks=min(past.snapshot.course.calendar.weeks for past in years),
        version=repr(([past.digest for past in years], course)),
    )


def _unseen(fold_models: list[Projection], real: Examples, folds: Ints) -> tuple[Floats, Floats]:
    """Each example's chances and grade, from the judge that was trained without its fold."""
    grading = fold_models[0].grading
    probabilities, grade = np.empty((len(real), len(grading.classes))), np.empty(len(real))
    for fold, judge in enumerate(fold_models):
        forecast = judge.forecast(real.features[folds == fold])
        probabilities[folds == fold], grade[folds == fold] = (
            forecast.probabilities(grading),
            forecast.mean,
        )
    return probabilities, grade


def _relevance(past: TrainingCohort, name: str, course: Course) -> float:
    """The course's own years count for more, and so do intakes of the same season."""
    days = (course.calendar.start - past.snapshot.course.calendar.start).days % 365.25
    season = 1 + 2 * float(np.exp(-((min(days, 365.25 - days) / 45) ** 2)))
    return season * (3 if past.name.course == name else 1)
