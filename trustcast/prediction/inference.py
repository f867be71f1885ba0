"""The outcome estimator, retrained and recalibrated, applied to a year's learners in one week.

It never reads a predictor's output, so that a fault in a predictor cannot reach the beliefs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from trustcast.arrays import Flags, Floats, take_rows
from trustcast.features import Features
from trustcast.features.extractor import with_plan_of
from trustcast.features.table import column
from trustcast.models import starter
from trustcast.models.estimator import OutcomeEstimator
from trustcast.models.forecast import Forecast
from trustcast.models.interface import HeldOut, PredictorInput
from trustcast.prediction.recalibration import gather_evidence, recalibrate
from trustcast.results import ExcludedYear, WeeklyResult, WorkEvidence
from trustcast.risks.beliefs import RiskBeliefs
from trustcast.state import CourseYear, Snapshot
from trustcast.training.cohort import input_attributes
from trustcast.training.dataset import progress
from trustcast.training.history import History
from trustcast.training.trained_model import TrainedModel, TrainingSet, train
from trustcast.training.validation import Validation
from trustcast.trust.between_year_variance import DILIGENCE_SD


@dataclass(frozen=True)
class Inference:
    """Its arrays have a row for each learner of the snapshot, withdrawn or not."""

    snapshot: Snapshot
    other_years: list[Snapshot]  # those that were learnt from, as they were known at this run
    excluded: tuple[ExcludedYear, ...]
    trained: TrainedModel
    evidence: WorkEvidence
    attributes: pd.DataFrame
    features: Features
    scored: Flags  # who is predicted this week
    earlier: Sequence[WeeklyResult]

    @classmethod
    def of(
        cls, year: CourseYear, week: int, history: History, earlier: Sequence[WeeklyResult]
    ) -> "Inference":
        snapshot, (cohorts, excluded) = year.as_of_week(week), history.before(year, week)
        weights = starter.load(year.options.starter)
        data = TrainingSet(tuple(cohorts), year.name.course, year.course, weights)
        trained = train(data, history.fits)
        if own := [cohort for cohort in cohorts if cohort.name.course == year.name.course]:
            snapshot = with_plan_of(own[0].snapshot, snapshot)
        attributes = input_attributes(year, snapshot, year.options.inputs)
        return cls(
            snapshot=snapshot,
            other_years=[cohort.snapshot for cohort in cohorts if cohort.name != year.name],
            excluded=tuple(excluded),
            trained=trained,
            evidence=gather_evidence(snapshot, earlier),
            attributes=attributes,
            features=trained.extractor.extract(snapshot, attributes),
            scored=history.scored(snapshot),
            earlier=tuple(earlier),
        )

    @cached_property
    def _fitted(self) -> OutcomeEstimator:
        """The borrowed part of the correction counts as far as the class resembles its lenders."""
        fit, evidence = self.trained.fit, self.trained.data.evidence
        if fit.spreads is None:
            return fit.estimator
        unlike = 1 - fit.spreads.resemblance(self.features, float(np.median(self._stages)))
        kept = 1 - unlike * evidence.borrowed / (evidence.borrowed + evidence.own)
        return replace(fit.estimator, shrinkage=kept * fit.estimator.shrinkage)

    @cached_property
    def estimator(self) -> OutcomeEstimator:
        foreign_share = self.trained.data.evidence.foreign
        return recalibrate(self._fitted, self.evidence, self.snapshot, foreign_share)

    @property
    def between_year_sd(self) -> float:
        """It is wider as far as the class is unlike those that the starter was fitted on."""
        diligence = float(column(self.features, "diligence").max(initial=0))
        unlike = diligence * min(self.trained.data.evidence.foreign, DILIGENCE_SD)
        return float(np.hypot(self.trained.fit.between_year_sd, unlike))

    @cached_property
    def forecast(self) -> Forecast:
        return self.estimator.forecast(self.features, self._outputs)

    @cached_property
    def _outputs(self) -> Floats:
        return self._fitted.outputs(self.features)

    @cached_property
    def beliefs(self) -> Floats:
        """Q. Someone who has finished or withdrawn is in the class that their marks now give."""
        snapshot, grading = self.snapshot, self.snapshot.course.grading
        final = (snapshot.finished & ~snapshot.active) | ~np.isnan(snapshot.outcome)
        if snapshot.missing_work == "gradebook":  # then the work that a leaver never does is not 0
            final |= ~np.isnan(snapshot.left)
        average = np.where(final, snapshot.average / grading.scale, self.forecast.earned)
        settled = self.forecast.settled(final | ~np.isnan(snapshot.left), average)
        return settled.probabilities(grading)

    @cached_property
    def risks(self) -> RiskBeliefs:
        fit = self.trained.fit.risks
        return RiskBeliefs.of(fit, self.snapshot, self.features, self.forecast, self.earlier)

    @cached_property
    def _stages(self) -> Floats:
        return progress(self.snapshot)[self.scored] if self.scored.any() else np.ones(1)

    def validation(self, held_out: HeldOut | None) -> Validation:
        """Of a predictor, from its output."""
        if held_out is None:
            return self.trained.fit.validation.at(self._stages)
        return Validation.of(held_out, self.snapshot.course.grading)

    @cached_property
    def predictor_input(self) -> PredictorInput:
        return PredictorInput(
            snapshot=self.snapshot,
            scored=self.scored,
            features=take_rows(self.features, self.scored),
            estimator=self.estimator,
            forecast=self.forecast[self.scored],
            estimator_rows=self.trained.fit.rows,
            read_past=partial(self.trained.held_out, self._stages),
        )

    def memory(self) -> dict[str, pd.DataFrame]:
        """What later weeks need of each learner."""
        learners, classes = self.snapshot.learners, self.snapshot.course.grading.classes
        beliefs = {f"q_{name}": self.beliefs[:, j] for j, name in enumerate(classes)}
        beliefs["not_pass"] = self.risks.not_pass
        uncorrected = self._fitted.forecast(self.features, self._outputs)
        forecasts = self.trained.fit.next_work.forecast(uncorrected, self.features)
        next_work = {name: values[self.scored] for name, values in forecasts.items()}
        return {
            "beliefs": pd.DataFrame({"learner": learners} | beliefs),
            "next_work": pd.DataFrame({"learner": learners[self.scored]} | next_work),
        }
