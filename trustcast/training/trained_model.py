"""Corrects the starter model on a course's history, or reuses a saved fit."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from trustcast.arrays import Floats, Ints, blocks, take_rows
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
from trustcast.models.starter import Starter, load
from trustcast.risks.model import RiskStarter
from trustcast.training import dataset, risks
from trustcast.training.cohort import TrainingCohort
from trustcast.training.dataset import ExampleSets, LazyExamples
from trustcast.training.evidence import BORROW_BELOW, Evidence
from trustcast.training.fit import Fit, FitCache
from trustcast.training.resemblance import MarkSpreads
from trustcast.training.stages import Stages
from trustcast.training.validation import Validation, WeeklyValidation
from trustcast.trust.between_year_variance import at_stages, between_year_sd, prior_sd

ENSEMBLE_SIZE = 3
FOLDS = 3


@dataclass(frozen=True)
class TrainingSet:
    """The cohorts to learn from, and the course whose year they are to predict."""

    cohorts: tuple[TrainingCohort, ...]
    course_name: str
    course: Course
    starter: Starter = field(default_factory=load)

    @cached_property
    def key(self) -> str:
        """Changes with the data and the code that a fit depends on."""
        digests = [cohort.digest for cohort in self.cohorts]
        inputs = (
            code_version(__name__),
            self.starter.digest,
            digests,
            self.course_name,
            self.course,
        )
        return hashlib.sha256(repr(inputs).encode()).hexdigest()

    @property
    def sizes(self) -> list[int]:
        return [int(cohort.usable.sum()) for cohort in self.cohorts]

    @property
    def borrowed(self) -> tuple[str, ...]:
        return tuple(sorted({cohort.name.course for cohort in self.cohorts} - {self.course_name}))

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence.of(self.cohorts, self.course_name)

    @property
    def prior_sd(self) -> float:
        return prior_sd(self.evidence.starter, self.evidence.borrowed)

    @property
    def folds_by_year(self) -> bool:
        """Whether enough learners remain to train on when the largest year is left out."""
        largest = max(self.sizes, default=0)
        return sum(self.sizes) - largest >= max(BORROW_BELOW, largest / 3)

    def folds(self, examples: Examples | ExampleSets | LazyExamples) -> Ints:
        groups = examples.year if self.folds_by_year else examples.learner
        return np.unique(groups % FOLDS, return_inverse=True)[1]

    def sample_weights(self, examples: ExampleSets) -> Floats:
        """A year counts as its evidence does, and more so an intake of the same season."""
        starts = (cohort.snapshot.course.calendar.start for cohort in self.cohorts)
        days = np.array([(self.course.calendar.start - start).days for start in starts]) % 365.25
        season = 1 + 2 * np.exp(-((np.minimum(days, 365.25 - days) / 45) ** 2))
        rows = np.bincount(examples.year, minlength=len(self.cohorts))
        return np.asarray(season * self.evidence.precisions / np.maximum(rows, 1))[examples.year]


@dataclass(frozen=True)
class TrainedModel:
    """A fit, beside the examples that it was trained on."""

    data: TrainingSet
    extractor: FeatureExtractor
    fit: Fit
    built: Examples | None = None  # not with a saved fit

    @cached_property
    def examples(self) -> Examples | LazyExamples:
        return LazyExamples(self.data.cohorts, self.extractor) if self.built is None else self.built

    @cached_property
    def _stages(self) -> Stages:
        return Stages(self.examples, self.data.cohorts)

    @cached_property
    def _folds(self) -> Ints:
        return self.data.folds(self.examples)

    def held_out(self, progress: Floats) -> HeldOut:
        """Past learners as far into the course as `progress`, with out-of-fold predictions."""
        rows = self._stages.matching(progress)
        examples, folds = self.examples[rows], self._folds[rows]
        models, grading = self.fit.fold_models, self.data.course.grading
        return HeldOut(examples, _out_of_fold(models, examples.features, folds, grading))


@lru_cache(maxsize=4)
def train(data: TrainingSet, cache: FitCache | None = None) -> TrainedModel:
    """Deterministic, so a fit from the cache gives exactly what a new one would."""
    starter = data.starter.part("outcome", OutcomeEstimator)
    cache = cache if data.cohorts else None
    saved = cache.load(data.key) if cache else None
    extractor = dataset.fit_extractor(data.cohorts)
    if saved:
        return TrainedModel(data, extractor, saved.on_starter(starter.starter))
    fit, real = _fit(data, starter, dataset.build(data.cohorts, extractor))
    if cache:
        cache.save(data.key, fit.on_starter(()))
    return TrainedModel(data, extractor, fit, real)


def _fit(data: TrainingSet, starter: OutcomeEstimator, sets: ExampleSets) -> tuple[Fit, Examples]:
    next_work = data.starter.part("next_work", NextWorkModel)
    risk_starter = data.starter.part("risks", RiskStarter)
    if not len(sets.learner):
        untested = WeeklyValidation.of([Validation.untested(data.course.grading)])
        risk_fit = risks.with_no_history(risk_starter)
        return Fit(starter, (), next_work, data.prior_sd, risk_fit, untested, rows=0), sets.joined()
    weights, folds = data.sample_weights(sets), data.folds(sets)
    fold_weights = [weights * np.where(folds == fold, 1e-12, 1) for fold in range(folds.max() + 1)]
    all_weights = (np.tile(each, 2) for each in [weights] * ENSEMBLE_SIZE + fold_weights)
    shrinkage, takeover = data.evidence.shrinkage, data.evidence.takeover
    faded = replace(starter, takeover=takeover)
    networks = estimator.train_corrections(faded, sets.real + sets.augmented, all_weights)
    real = sets.joined()  # only now, in the memory that training has freed

    shrunk = replace(starter, shrinkage=shrinkage, takeover=shrinkage * takeover)
    ensemble = replace(shrunk, networks=tuple(networks[:ENSEMBLE_SIZE]))
    fold_models = [replace(shrunk, networks=(each,)) for each in networks[ENSEMBLE_SIZE:]]
    next_work = next_work.towards(NextWorkModel.fit(ensemble, real, weights), shrinkage)

    predicted = _out_of_fold(fold_models, real.features, folds, data.course.grading)
    sd = _between_year_sd(data, predicted, real) if data.folds_by_year else data.prior_sd
    risk_fit = risks.fit(
        risk_starter, data.cohorts, data.evidence, real, weights, fold_models, folds
    )
    validation = _validation(data, predicted, real)
    spreads = MarkSpreads.of(real) if data.borrowed else None
    fit = Fit(ensemble, tuple(fold_models), next_work, sd, risk_fit, validation, len(real), spreads)
    return fit, real


def _validation(data: TrainingSet, predicted: Predictions, real: Examples) -> WeeklyValidation:
    grading, weeks = data.course.grading, data.course.calendar.weeks
    stages, found = Stages(real, data.cohorts), []
    for week in range(weeks + 1):
        rows = stages.matching(np.array([week / weeks]))
        some = Predictions(predicted.probabilities[rows], predicted.grade[rows])
        found.append(Validation.against(some, real.average[rows], grading))
    return WeeklyValidation.of(found)


def _between_year_sd(data: TrainingSet, predicted: Predictions, real: Examples) -> float:
    rows = at_stages(real.progress, real.year)
    probabilities, classes = predicted.probabilities[rows], real.classes(data.course.grading)[rows]
    return between_year_sd(
        probabilities, classes, real.progress[rows], real.year[rows], data.prior_sd
    )


def _out_of_fold(
    fold_models: Sequence[OutcomeEstimator], features: Features, folds: Ints, grading: Grading
) -> Predictions:
    """Each row predicted by the model that was trained without its fold."""
    probabilities, grade = np.empty((len(folds), len(grading.classes))), np.empty(len(folds))
    for fold, model in enumerate(fold_models):
        own = np.flatnonzero(folds == fold)
        for rows in map(own.__getitem__, blocks(len(own))):
            forecast = model.rough_forecast(take_rows(features, rows))
            probabilities[rows], grade[rows] = forecast.probabilities(grading), forecast.mean
    return Predictions(probabilities, grade)
