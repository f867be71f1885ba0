"""Every model on a course's closed years, each week on what was known then."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from jobs.replay.run import Replay, replay
from trustcast import clock
from trustcast.arrays import Floats
from trustcast.course.grading import Grading
from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.models import registry
from trustcast.models.interface import MIN_LEARNERS
from trustcast.prediction.inference import Inference
from trustcast.state import CourseYear
from trustcast.training.history import History, Holdout, readable
from trustcast.trust.indices import indices
from trustcast.trust.tally import Tally, one_hot


def compare(
    years: Mapping[YearId, CourseYear],
    names: Sequence[YearId],
    *,
    every: int = 1,
    holdout: float | None = None,
    progress: Callable[[YearId, int], object] = lambda name, week: None,
) -> pd.DataFrame:
    """A row for each year, scored week and model.

    A year that is open, or that had nothing to learn from for most of its weeks, is left out.
    """
    rows: list[dict[str, object]] = []
    for year in readable(years, names):
        if year.closes_at <= clock.now():
            rows += _year(years, year.name, every, holdout, partial(progress, year.name))
    if not rows:
        raise InputError(
            "There is nothing to compare on: it takes a closed year with a finished year before "
            "it. With a single closed year, add --holdout 0.2."
        )
    return pd.DataFrame(rows)


def summary(weekly: pd.DataFrame) -> pd.DataFrame:
    """Each model's mean over the weeks."""
    return weekly.drop(columns=["year", "week"]).groupby("model", sort=False).mean().reset_index()


def scores(
    probabilities: Floats, grade: Floats, average: Floats, grading: Grading
) -> dict[str, float]:
    """Macro F1 is over the classes that anyone ended in or was predicted in."""
    truth = one_hot(grading.classify(average), len(grading.classes))
    tally = Tally.of(probabilities, truth)
    figures, sizes = indices(tally), tally.confusion.sum(axis=0) + tally.confusion.sum(axis=1)
    return {
        "accuracy": float(figures["accuracy"][0]),
        "macro_f1": float((2 * tally.confusion.diagonal()[sizes > 0] / sizes[sizes > 0]).mean()),
        "brier": float(((probabilities - truth) ** 2).sum(axis=1).mean()),
        "grade_error": float(np.abs(grade - average).mean()),
        "trust": float(figures["level"][0]),
        "global_trust": float(figures["level"][1]),
    }


def _year(
    years: Mapping[YearId, CourseYear],
    name: YearId,
    every: int,
    holdout: float | None,
    progress: Callable[[int], object],
) -> Iterator[dict[str, object]]:
    """A model's `seconds` are its own, and a week's share of the replay that every model needs."""
    predictors, started = registry.with_variants(), time.process_time()
    run = replay(years, name, holdout=holdout)
    shared_seconds = (time.process_time() - started) / len(run.weeks)
    learnt = [week for week in run.weeks if week.training.learners >= MIN_LEARNERS]
    if 2 * len(learnt) <= run.year.weeks:
        return
    history = History(years) if holdout is None else Holdout(run.year, holdout)
    grading = run.year.grading
    weeks = [week for week in learnt if len(week.predictions)]
    for week in weeks[min(every, len(weeks)) // 2 :: every]:
        progress(week.week)
        earlier = [each for each in run.weeks if each.week < week.week]
        predictor_input = Inference.of(run.year, week.week, history, earlier).predictor_input
        average = _averages(run)[week.predictions.learner].to_numpy()
        for model, predict in predictors.items():
            started = time.process_time()
            predictions = predict(predictor_input).predictions
            seconds = shared_seconds + time.process_time() - started
            grade = predictions.grade * grading.scale
            figures = scores(predictions.probabilities, grade, average, grading)
            yield dict(year=name.year, week=week.week, model=model, **figures, seconds=seconds)


def _averages(run: Replay) -> "pd.Series[float]":
    assert run.realised
    return run.realised.outcomes.set_index("learner").average
