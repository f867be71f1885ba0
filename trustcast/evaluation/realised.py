"""The realised view of a closed year, updated when an outcome is corrected."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from trustcast.arrays import Texts
from trustcast.course.grading import Grading
from trustcast.evaluation.revised import comparable
from trustcast.events.results import RESULTS
from trustcast.results import Realised, RealisedState, WeeklyResult
from trustcast.risks import views as risk_views
from trustcast.state import CourseYear, Snapshot
from trustcast.trust.tally import one_hot
from trustcast.trust.views import realised_rows
from trustcast.trust.weekly_predictions import WeeklyPredictions, keys
from trustcast.trust.weekly_tallies import Beliefs, WeeklyTallies


def realise(
    year: CourseYear, weeks: Sequence[WeeklyResult], before: Realised | None = None
) -> Realised:
    """Score the weekly predictions against the final outcomes.

    Given the result from `before`, only the learners whose class has changed are tallied again.
    One who has since been erased from it still counts as they did.
    """
    final, grading = year.final(), year.grading
    scored = {week.week: week.indexed for week in comparable(weeks, grading.classes)}
    if not scored:  # the number of classes changed after the last run, so every figure is undefined
        scored = {weeks[-1].week: WeeklyPredictions.empty(len(grading.classes))}
    actual = np.array(grading.classes, object)[grading.classify(final.average)]
    outcomes = pd.DataFrame({"learner": final.learners, "average": final.average, "actual": actual})
    outcomes = outcomes.assign(not_pass=final.not_pass, left=final.left, result=_results(final))
    outcomes["coursework"] = replace(final, outcome=final.outcome * np.nan).average
    predictions, numbers = list(scored.values()), list(scored)
    truth = _truth(outcomes, grading)
    if before and (before.state.classes, before.state.weeks) == (grading.classes, numbers):
        known = _truth(before.outcomes, grading)
        tallies = before.state.tallies.revised(predictions, known, truth)
    else:
        tallies = WeeklyTallies.of(predictions, truth)
    trust = realised_rows(tallies.tally, numbers, grading.classes)
    state = RealisedState(grading.classes, numbers, tallies)
    return Realised(trust, outcomes, state, risk_views.realised(weeks, final))


def _results(final: Snapshot) -> Texts:
    implied = np.where(np.isnan(final.left), final.not_pass, RESULTS.index("withdrawn"))
    numbers = np.where(np.isnan(final.result), implied, final.result)
    return np.asarray(np.array(RESULTS, object)[numbers.astype(int)])


def _truth(outcomes: pd.DataFrame, grading: Grading) -> Beliefs:
    classes = pd.Index(grading.classes).get_indexer(pd.Index(outcomes.actual))
    return Beliefs(keys(outcomes.learner), one_hot(classes, len(grading.classes)))
