"""Live, revised and realised trust in each model, through the same tally as the served one's."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from trustcast.results import Realised, WeeklyResult
from trustcast.results.models import MODEL_TRUST, NOT_PASS, ModelRun, Truth, no_model_trust
from trustcast.trust import views
from trustcast.trust.tally import one_hot
from trustcast.trust.weekly_predictions import WeeklyPredictions, keys
from trustcast.trust.weekly_tallies import Beliefs, WeeklyTallies

Weeks = dict[int, WeeklyPredictions]
_RESULTS = dict(zip((True, False), NOT_PASS, strict=True))


def _last_runs(weeks: Iterable[WeeklyResult]) -> dict[str, ModelRun]:
    """Of every model that any of the weeks judged, by name."""
    return dict(sorted({m: run for week in weeks for m, run in week.models.items()}.items()))


def weeks_of(
    model: str, truth: Truth, classes: Sequence[str], runs: Iterable[WeeklyResult]
) -> Weeks:
    """The weeks in which a model predicted anyone, and that the same truth can score."""
    return {
        run.week: run.models_indexed[model]
        for run in runs
        if model in run.models_indexed
        and (run.models[model].truth, len(run.models[model].classes)) == (truth, len(classes))
    }


def believed(
    model: str, weeks: Weeks, classes: Sequence[str], beliefs: Beliefs, between_year_sd: float
) -> pd.DataFrame:
    """The live rows of the last of `weeks`, and the revised ones of the others."""
    tallies = WeeklyTallies.of(list(weeks.values()), beliefs)
    unknown = np.full(len(classes) + 2, np.nan)
    rows = views.believed_rows(tallies, list(weeks), between_year_sd, unknown, classes)
    return rows.assign(model=model)[list(MODEL_TRUST)]


def realised(runs: Sequence[WeeklyResult], closed: Realised) -> pd.DataFrame:
    """Each model is scored against the truth that it last predicted."""
    outcomes, tables = closed.outcomes, []
    for model, run in _last_runs(runs).items():
        truth = run.truth
        classes = closed.state.classes if truth == "classes" else NOT_PASS
        if weeks := weeks_of(model, truth, classes, runs):
            actual = outcomes.actual if truth == "classes" else outcomes.not_pass.map(_RESULTS)
            numbers = pd.Index(classes).get_indexer(pd.Index(actual))
            known = Beliefs(keys(outcomes.learner), one_hot(numbers, len(classes)))
            tally = WeeklyTallies.of(list(weeks.values()), known).tally
            rows = views.realised_rows(tally, list(weeks), classes)
            tables.append(rows.assign(model=model, as_of_week=runs[-1].week)[list(MODEL_TRUST)])
    return pd.concat(tables, ignore_index=True) if tables else no_model_trust()
