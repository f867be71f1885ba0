"""How a predictor did, at this point of the course, on past learners that it had not seen."""

from dataclasses import dataclass

import numpy as np

from trustcast.arrays import Floats
from trustcast.course.grading import Grading
from trustcast.models.interface import HeldOut
from trustcast.results import Quality
from trustcast.trust.indices import indices
from trustcast.trust.tally import Tally, one_hot


@dataclass(frozen=True)
class Validation:
    tally: Tally
    grade_error: float

    @classmethod
    def of(cls, held_out: HeldOut, grading: Grading) -> "Validation":
        examples, predictions = held_out.examples, held_out.predictions
        truth = one_hot(examples.classes(grading), len(grading.classes))
        errors = np.abs(predictions.grade - examples.average) * grading.scale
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
        confusion = self.tally.confusion.astype(int)
        accuracy = float(confusion.trace() / max(confusion.sum(), 1))
        return Quality(confusion.tolist(), accuracy, self.grade_error, int(confusion.sum()))
