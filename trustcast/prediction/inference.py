"""What the projection, retrained and recalibrated, makes of a year's learners in one week."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from trustcast.arrays import Flags, Floats, Ints
from trustcast.features import Features
from trustcast.features.extractor import with_plan_of
from trustcast.models.forecast import Forecast
from trustcast.models.projection import Projection
from trustcast.models.recalibration import Evidence
from trustcast.results import Training, WeeklyResult
from trustcast.state import CourseYear, Snapshot
from trustcast.training import next_work
from trustcast.training.cohort import TrainingCohort, attributes
from trustcast.training.examples import Examples, progress
from trustcast.training.history import History
from trustcast.training.trained_model import TrainedModel, train


@dataclass(frozen=True)
class Inference:
    """Its arrays have a row for each learner of `now`, withdrawn or not."""

    now: Snapshot
    past: list[TrainingCohort]
    trained: TrainedModel
    evidence: Evidence
    features: Features
    scored: Flags  # who is predicted this week

    @classmethod
    def of(
        cls, year: CourseYear, week: int, history: History, earlier: Sequence[WeeklyResult] = ()
    ) -> "Inference":
        now, past = year.as_of_week(week), history.before(year, week)
        trained = train(tuple(past), year.name.course, year.course)
        if own := [each for each in past if each.name.course == year.name.course]:
            now = with_plan_of(own[0].snapshot, now)
        features = trained.extractor.describe(now, attributes(year, now, year.options.inputs))
        evidence = Evidence.of(now, earlier)
        return cls(now, past, trained, evidence, features, history.scored(now))

    @cached_property
    def projection(self) -> Projection:
        began = max(int((~(self.now.left < self.now.start)).sum()), 1)
        return self.evidence.applied(self.trained.projection, began, next_work.horizon(self.now))

    @cached_property
    def forecast(self) -> Forecast:
        return self.projection.forecast(self.features)

    @cached_property
    def beliefs(self) -> Floats:
        """Someone who has finished, or has withdrawn, is in the class that their marks now give."""
        now, grading = self.now, self.now.course.grading
        over = (now.finished & ~now.active) | ~np.isnan(now.outcome)
        average = np.where(over, now.average / grading.scale, self.forecast.earned)
        return self.forecast.settled(over | ~np.isnan(now.left), average).probabilities(grading)

    @cached_property
    def like(self) -> Ints:
        """The lesson's examples that stand where this week's learners do."""
        today = progress(self.now)[self.scored]
        return self.trained.like(today if len(today) else np.ones(1))

    def split(self) -> tuple[Examples, Examples]:
        """Those examples for a weekly model: four fifths to learn from, and the rest to test on."""
        examples = self.trained.examples[self.like]
        learners = np.unique(examples.learner)
        held = np.isin(examples.learner, learners[4::5] if len(learners) > 4 else learners[:1])
        return examples[~held] if len(learners) > 1 else examples, examples[held]

    def training(self, model: str) -> Training:
        trained, projection = self.trained, self.projection
        corrections = {"persistence": projection.persistence, "marking": projection.marking}
        rows = len(trained.examples if model == "projection" else self.split()[0])
        inputs = (model, trained.version, corrections if model == "projection" else self.now.day)
        version = hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]
        return Training(model, version, rows, trained.learners, trained.borrowed, corrections)

    def memory(self) -> dict[str, pd.DataFrame]:
        """What later weeks need of each learner."""
        now, classes = self.now, self.now.course.grading.classes
        beliefs = {f"q_{name}": self.beliefs[:, j] for j, name in enumerate(classes)}
        soon = self.trained.next_work.forecast(self.trained.projection, self.features[self.scored])
        return {
            "beliefs": pd.DataFrame({"learner": now.learners} | beliefs),
            "next_work": pd.DataFrame({"learner": now.learners[self.scored]} | soon),
        }
