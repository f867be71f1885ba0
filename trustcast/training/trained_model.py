"""Trains the outcome estimator on a course's history, or reuses a saved fit."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from trustcast.arrays import Floats, Ints
from trustcast.course.definition import Course
from trustcast.course.grading import Grading
from trustcast.features import Features
from trustcast.features.extractor import FeatureExtractor
from trustcast.models import estimator
from trustcast.models.code_version import code_version
from trustcast.models.estimator import OutcomeEstimator
from trustcast.models.examples import Examples
from trustcast.models.interface import HeldOut, Predictions
from trustcast.models.next_work import NextWorkModel
from trustcast.training import dataset
from trustcast.training.cohort import TrainingCohort
from trustcast.training.fit import Fit, FitCache
from trustcast.training.history import BORROW_BELOW, MIN_LEARNERS
from trustcast.trust.between_year_variance import between_year_sd

ENSEMBLE_SIZE = 3
FOLDS = 3


@dataclass(frozen=True)
class TrainingSet:
    """The cohorts to learn from, and the course whose year they are to predict."""

    cohorts: tuple[TrainingCohort, ...]
    course_name: str
    course: Course

    @property
    def key(self) -> str:
        """Changes with the data and the code that a fit depends on."""
        digests = [cohort.digest for cohort in self.cohorts]
        inputs = (code_version(__name__), digests, self.course_name, self.course)
        return hashlib.sha256(repr(inputs).encode()).hexdigest()

    @property
    def sizes(self) -> list[int]:
        return [int(cohort.usable.sum()) for cohort in self.cohorts]

    @property
    def borrowed(self) -> tuple[str, ...]:
        return tuple(sorted({cohort.name.course for cohort in self.cohorts} - {self.course_name}))

    @property
    def folds_by_year(self) -> bool:
        """Whether enough learners remain to train on when the largest year is left out."""
        largest = max(self.sizes)
        return sum(self.sizes) - largest >= max(BORROW_BELOW, largest / 3)

    def folds(self, examples: Examples) -> Ints:
        groups = examples.year if self.folds_by_year else examples.learner
        return np.unique(groups % FOLDS, return_inverse=True)[1]

    def cohort_weight(self, cohort: TrainingCohort) -> float:
        """The course's own years count for more, and so do intakes of the same season."""
        days = (self.course.calendar.start - cohort.snapshot.course.calendar.start).days % 365.25
        season = 1 + 2 * float(np.exp(-((min(days, 365.25 - days) / 45) ** 2)))
        return season * (3 if cohort.name.course == self.course_name else 1)


@dataclass(frozen=True)
class TrainedModel:
    """A fit, beside the examples that it was trained on."""

    data: TrainingSet
    extractor: FeatureExtractor
    fit: Fit
    examples: Examples
    folds: Ints

    def held_out(self, progress: Floats) -> HeldOut:
        """Past learners as far into the course as `progress`, with out-of-fold predictions."""
        rows = self._matching(progress)
        examples, grading = self.examples[rows], self.data.course.grading
        models, folds = self.fit.fold_models, self.folds[rows]
        return HeldOut(examples, _out_of_fold(models, examples.features, folds, grading))

    def _matching(self, progress: Floats) -> Ints:
        """One row for each past learner and year, near one of the values of `progress`."""
        learner_year = self.examples.learner // 1024 + self.examples.year.astype(np.uint64)
        target = np.sort(progress)[(learner_year % len(progress)).astype(int)]
        distance = np.abs(self.examples.progress - target)
        # Within half a week or, if too few examples are that near, the nearest few.
        weeks = min(cohort.snapshot.course.calendar.weeks for cohort in self.data.cohorts)
        nearest = np.partition(distance, min(MIN_LEARNERS, len(distance) - 1))[:MIN_LEARNERS]
        near = np.flatnonzero(distance <= max(nearest.max(), 0.51 / weeks))
        near = near[np.argsort(distance[near], kind="stable")]
        return np.sort(near[np.unique(learner_year[near], return_index=True)[1]])


@lru_cache(maxsize=4)
def train(data: TrainingSet, cache: FitCache | None = None) -> TrainedModel:
    """Deterministic, so a fit from the cache gives exactly what a new one would."""
    fit = cache.load(data.key) if cache else None
    extractor = dataset.fit_extractor(data.cohorts)
    real, *augmented = dataset.build(data.cohorts, extractor, augment=fit is None)
    if fit is None:
        fit = _fit(data, real, augmented)
        if cache:
            cache.save(data.key, fit)
    return TrainedModel(data, extractor, fit, real, data.folds(real))


def _fit(data: TrainingSet, real: Examples, augmented: Sequence[Examples]) -> Fit:
    examples = Examples.concatenate([real, *augmented])
    weights = np.array([data.cohort_weight(cohort) for cohort in data.cohorts])[examples.year]
    folds = data.folds(examples)
    fold_weights = [np.where(folds == fold, 1e-12, weights) for fold in range(folds.max() + 1)]
    networks, base = estimator.train(examples, np.array([weights] * ENSEMBLE_SIZE + fold_weights))

    folds, weights = folds[: len(real)], weights[: len(real)]
    fold_models = [OutcomeEstimator((network,), base) for network in networks[ENSEMBLE_SIZE:]]
    # The error on a year left out includes the variance between years, which is not overfitting.
    shrinkage = 1.0 if data.folds_by_year else estimator.fit_shrinkage(fold_models, real, folds)
    fold_models = [replace(model, shrinkage=shrinkage) for model in fold_models]
    ensemble = OutcomeEstimator(tuple(networks[:ENSEMBLE_SIZE]), base, shrinkage)

    grading, years = data.course.grading, real.year if data.folds_by_year else None
    probabilities = _out_of_fold(fold_models, real.features, folds, grading).probabilities
    sd = between_year_sd(
        probabilities, real.classes(grading), real.progress, years, bool(data.borrowed)
    )
    return Fit(ensemble, tuple(fold_models), NextWorkModel.fit(ensemble, real, weights), sd)


def _out_of_fold(
    fold_models: Sequence[OutcomeEstimator], features: Features, folds: Ints, grading: Grading
) -> Predictions:
    """Each row predicted by the model that was trained without its fold."""
    probabilities, grade = np.empty((len(folds), len(grading.classes))), np.empty(len(folds))
    for fold, model in enumerate(fold_models):
        rows = folds == fold
        forecast = model.forecast(features[rows])
        probabilities[rows], grade[rows] = forecast.probabilities(grading), forecast.mean
    return Predictions(probabilities, grade)
