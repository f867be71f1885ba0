"""The part of the weekly step that judges each outside model, and ours beside them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from trustcast.model_names import MODEL_NAMES, built_in
from trustcast.outside import agreement, alerts, repeats, views
from trustcast.outside.received import Received
from trustcast.prediction.inference import Inference
from trustcast.results import Alert, Facts, WeeklyResult
from trustcast.results.models import ModelRun, Truth
from trustcast.trust.weekly_predictions import WeeklyPredictions, keys
from trustcast.trust.weekly_tallies import Beliefs


def watch(
    result: WeeklyResult,
    received: Mapping[str, Received],
    own: pd.DataFrame,
    inference: Inference,
    earlier: Sequence[WeeklyResult],
) -> WeeklyResult:
    """The week with every model's trust and alerts. `own` has the built-in model's predictions."""
    if received:
        classes = inference.snapshot.course.grading.classes
        ours = Received("classes", classes, own[[f"p_{name}" for name in classes]].to_numpy())
        models = {built_in(result.training.model): ours, **received}
        judge = _Judge(result, inference, earlier)
        runs, trust, tables = zip(*(judge(*each) for each in models.items()), strict=True)
        result = replace(
            result,
            models=dict(zip(models, runs, strict=True)),
            model_trust=pd.concat(trust, ignore_index=True),
            memory={**result.memory, "models": pd.concat(tables, ignore_index=True)},
        )
    return _with_served_alerts(result, earlier[-1].firing if earlier else ())


@dataclass(frozen=True)
class _Judge:
    result: WeeklyResult
    inference: Inference
    earlier: Sequence[WeeklyResult]

    def __call__(
        self, model: str, received: Received
    ) -> tuple[ModelRun, pd.DataFrame, pd.DataFrame]:
        """A model's run, its trust and its predictions."""
        learners = self.inference.snapshot.learners[self.inference.scored][received.covered]
        classes, probabilities = received.classes, received.probabilities[received.covered]
        table = pd.DataFrame(probabilities, columns=[f"p_{name}" for name in classes])
        table.insert(0, "learner", pd.Series(learners, dtype=str))
        table.insert(1, "model", model)
        current = WeeklyPredictions.of(table)
        weeks = views.weeks_of(model, received.truth, classes, self.earlier)
        weeks[self.result.week] = current

        counts = np.bincount(current.predicted, minlength=len(classes)).tolist()
        predicted, missed = dict(zip(classes, counts, strict=True)), int((~received.covered).sum())
        run = ModelRun(model == self.result.training.model, received.truth, predicted, missed)
        if model not in MODEL_NAMES:
            run = self._checked(model, run, received, weeks)
        trust = views.believed(model, weeks, classes, *self._beliefs[received.truth])
        return run, trust, table

    def _checked(
        self, model: str, run: ModelRun, received: Received, weeks: views.Weeks
    ) -> ModelRun:
        week, snapshot = self.result.week, self.inference.snapshot
        before = self.earlier[-1].models.get(model, run) if self.earlier else run
        state = before.agreement if before.classes == run.classes else run.agreement
        beliefs = self._beliefs[run.truth][0].about(weeks[week].keys.to_numpy())
        doubtful = bool(self.result.state.alerts.gaps)
        found = agreement.assess(state, weeks, week, beliefs, doubtful=doubtful)
        awaited = (snapshot.joined < snapshot.day - 7)[self.inference.scored]
        if repeats.repeating(weeks, snapshot.course.calendar):
            received = replace(received, repeated=True)
        about: Facts = {"model": model, "watched": not run.served}
        changes, firing = alerts.of_model(about, week, received, awaited, found, before.firing)
        return replace(run, agreement=found, alerts=changes, firing=firing)

    @cached_property
    def _beliefs(self) -> dict[Truth, tuple[Beliefs, float]]:
        """For each truth, the beliefs and how far off a whole year's may be."""
        inference, risks = self.inference, self.inference.risks
        learners = keys(inference.snapshot.learners)
        not_pass = np.column_stack([risks.not_pass, 1 - risks.not_pass])
        return {
            "classes": (
                Beliefs(learners, inference.beliefs),
                inference.between_year_sd,
            ),
            "not_pass": (Beliefs(learners, not_pass), risks.not_pass_sd),
        }


def _with_served_alerts(result: WeeklyResult, was_firing: Sequence[Alert]) -> WeeklyResult:
    """The served model's alerts are the course's own. A watched one's stay apart."""
    served = result.models.get(result.training.model)
    before = [alert for alert in was_firing if "model" in alert.facts]
    if not served and not before:
        return result
    reasons = {alert.kind: alert.facts["reason"] for alert in served.alerts} if served else {}
    changes, firing = alerts.transition(
        result.week,
        before,
        served.firing if served else (),
        lambda alert: reasons.get(alert.kind, "model_replaced"),
    )
    return replace(result, alerts=result.alerts + changes, firing=result.firing + firing)
