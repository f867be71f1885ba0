"""How a predictor did, at this point of the course, on past learners that it had not seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trustcast.arrays import Floats
from trustcast.course.grading import Grading
from trustcast.models.interface import HeldOut, Predictions
from trustcast.results import Quality
from trustcast.trust.indices import indices
from trustcast.trust.tally import Tally, one_hot


@dataclass(frozen=True)
class Validation:
    tally: Tally
    grade_error: float

    @classmethod
    def of(cls, held_out: HeldOut, grading: Grading) -> "Validation":
        examples = held_out.examples
        return cls.against(held_out.predictions, examples.average, grading)

    @classmethod
    def against(cls, predictions: Predictions, average: Floats, grading: Grading) -> "Validation":
        """`average` is the truth, as a fraction of the scale."""
        truth = one_hot(grading.classify(average * grading.scale), len(grading.classes))
        errors = np.abs(predictions.grade - average) * grading.scale
        grade_error = float(errors.sum() / max(len(errors), 1))
        return cls(Tally.of(predictions.probabilities, truth), grade_error)

    @classmethod
    def untested(cls, grading: Grading) -> "Validation":
        """For an outside model, whose predictions for past learners are not known."""
        nobody = np.empty((0, len(grading.classes)))
        return cls(Tally.of(nobody, nobody), grade_error=0)

    @property
    def levels(self) -> Floats:
        """The level to expect at this point of the course, for each scope."""
        return indices(self.tally)["level"]

    @property
    def quality(self) -> Quality:
        confusion = self.tally.confusion.round().astype(int)
        accuracy = float(confusion.trace() / max(confusion.sum(), 1))
        return Quality(confusion.tolist(), accuracy, self.grade_error, int(confusion.sum()))


@dataclass(frozen=True)
class WeeklyValidation:
    """The estimator's validation for each week of a learner's own, from week 0."""

    tallies: Tally
    grade_errors: Floats

    @classmethod
    def of(cls, weeks: Sequence[Validation]) -> "WeeklyValidation":
        tallies = Tally.stack([each.tally for each in weeks])
        return cls(tallies, np.array([each.grade_error for each in weeks]))

    def at(self, progress: Floats) -> Validation:
        """For a class whose learners are that far into the course: each one's week, averaged."""
        weeks = np.round(progress * (len(self.grade_errors) - 1)).astype(int)
        shares = np.bincount(weeks, minlength=len(self.grade_errors)) / len(weeks)
        parts = (np.einsum("w,w...->...", shares, part) for part in self.tallies.parts)
        return Validation(Tally(*parts), float((shares * self.grade_errors).sum()))
