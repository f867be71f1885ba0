"""The model that serves a week, and how it did at this point on past learners it had not seen."""

from dataclasses import dataclass

import numpy as np

from trustcast import models
from trustcast.arrays import Floats
from trustcast.prediction.inference import Inference
from trustcast.results import Quality
from trustcast.trust.indices import indices
from trustcast.trust.tally import Tally, one_hot


@dataclass(frozen=True)
class Validation:
    model: models.Model
    tally: Tally
    grade_error: float

    @classmethod
    def of(cls, name: str, inference: Inference) -> "Validation":
        trained, grading = inference.trained, inference.now.course.grading
        if name == "projection":
            model: models.Model = inference.projection
            unseen = trained.examples[inference.like]
            probabilities, grade = (
                trained.probabilities[inference.like],
                trained.grade[inference.like],
            )
        else:
            seen, unseen = inference.split()
            model = models.fit(name, seen, grading)
            probabilities, grade = (
                model.probabilities(unseen.features),
                model.grade(unseen.features),
            )
        tally = Tally.of(probabilities, one_hot(unseen.classes(grading), len(grading.classes)))
        return cls(model, tally, float(np.abs(grade - unseen.average).mean() * grading.scale))

    @property
    def levels(self) -> Floats:
        """The level to expect at this point of the course, for each scope."""
        return indices(self.tally)["level"]

    @property
    def quality(self) -> Quality:
        confusion = self.tally.confusion.astype(int)
        accuracy = float(confusion.trace() / confusion.sum())
        return Quality(confusion.tolist(), accuracy, self.grade_error, int(confusion.sum()))
