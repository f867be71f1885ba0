"""What a predictor is given each week, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from trustcast.arrays import Flags, Floats
from trustcast.course.grading import Grading
from trustcast.features import Features
from trustcast.features.table import without_peers
from trustcast.models import absence
from trustcast.models.estimator import OutcomeEstimator
from trustcast.models.examples import Examples
from trustcast.models.forecast import Forecast
from trustcast.state import Snapshot

GradeFunction = Callable[[Features], Floats]
MIN_LEARNERS = 10  # past ones, for a model that has no starter
_TEST_EVERY = 5  # a weekly model is tested on one past learner in this many


class Model(Protocol):
    """A fitted function of the features."""

    def probabilities(self, features: Features) -> Floats:
        """n × m: one column for each class of the grading, even one that had no example."""

    def grade(self, features: Features) -> Floats:
        """n final averages, as fractions of the scale."""


@dataclass(frozen=True)
class Predictions:
    probabilities: Floats
    grade: Floats  # as a fraction of the scale

    @classmethod
    def of(cls, model: Model, features: Features, grading: Grading) -> "Predictions":
        if not len(features):  # scikit-learn refuses an empty table
            return cls(np.empty((0, len(grading.classes))), np.empty(0))
        return cls(model.probabilities(features), model.grade(features))


@dataclass(frozen=True)
class HeldOut:
    """Past learners, and what was predicted for them by a fit that had not seen them."""

    examples: Examples
    predictions: Predictions


@dataclass(frozen=True)
class PredictorInput:
    snapshot: Snapshot
    scored: Flags  # which of the snapshot's learners to predict
    features: Features  # of those learners
    estimator: OutcomeEstimator  # recalibrated for this week
    forecast: Forecast  # its forecast for those learners
    estimator_rows: int  # how many examples it was trained on
    read_past: Callable[[], HeldOut]

    @cached_property
    def past(self) -> HeldOut:
        """One example of each past learner at this point, predicted by the estimator."""
        return self.read_past()

    @property
    def grading(self) -> Grading:
        return self.snapshot.course.grading


@dataclass(frozen=True)
class PredictorOutput:
    predictions: Predictions  # a row for each learner scored
    # These two are None for the estimator's own forecast, which is tested and explained anyway.
    held_out: HeldOut | None
    grade_function: GradeFunction | None  # what the contributions explain
    training_rows: int
    # What the fit depends on, apart from its code and the history. It enters the model's version.
    parameters: tuple[float, ...]
    fell_back: bool = False  # to the projection, for want of past learners


Predictor = Callable[[PredictorInput], PredictorOutput]


def project(week: PredictorInput) -> PredictorOutput:
    """The outcome estimator's own forecast."""
    estimator, forecast = week.estimator, week.forecast
    return PredictorOutput(
        predictions=Predictions(forecast.probabilities(week.grading), forecast.mean),
        held_out=None,
        grade_function=None,
        training_rows=week.estimator_rows,
        parameters=(estimator.persistence, estimator.marking, estimator.shrinkage),
    )


@dataclass(frozen=True)
class _Guarded:
    """A model that leaves the long absent to the estimator, which has a ceiling for them."""

    model: Model
    estimator: OutcomeEstimator
    grading: Grading

    def probabilities(self, features: Features) -> Floats:
        values, absent = (
            self.model.probabilities(without_peers(features)),
            absence.is_long(features),
        )
        values[absent] = self.estimator.forecast(features[absent]).probabilities(self.grading)
        return values

    def grade(self, features: Features) -> Floats:
        values, absent = self.model.grade(without_peers(features)), absence.is_long(features)
        values[absent] = self.estimator.forecast(features[absent]).mean
        return values


def fitted_weekly(fit: Callable[[Examples, Grading], Model]) -> Predictor:
    """A predictor that is fitted each week on four fifths of the past learners at that point.

    With too few of them, it serves the projection.
    """

    def predict(week: PredictorInput) -> PredictorOutput:
        if len(week.past.examples) < MIN_LEARNERS:
            return replace(project(week), fell_back=True)
        train, test = _split(week.past.examples)
        fitted = fit(replace(train, features=without_peers(train.features)), week.grading)
        model = _Guarded(fitted, week.estimator, week.grading)
        return PredictorOutput(
            predictions=Predictions.of(model, week.features, week.grading),
            held_out=HeldOut(test, Predictions.of(model, test.features, week.grading)),
            grade_function=model.grade,
            training_rows=len(train),
            parameters=(week.snapshot.day,),
        )

    return predict


def _split(examples: Examples) -> tuple[Examples, Examples]:
    """Examples to train on and to test on. A learner's rows, of any year, are on one side."""
    learners = np.unique(examples.learner)
    tested = learners[_TEST_EVERY - 1 :: _TEST_EVERY]
    is_test = np.isin(examples.learner, tested if len(tested) else learners[:1])
    return examples[~is_test] if len(learners) > 1 else examples, examples[is_test]
