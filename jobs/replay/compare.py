"""Every model on a course's closed years, each week on what was known then."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd

from jobs.replay.run import Replay, replay
from trustcast import clock
from trustcast.arrays import Floats
from trustcast.course.grading import Grading
from trustcast.errors import InputError, NoHistoryError
from trustcast.events.batch import YearId
from trustcast.models import Model, forest, two_step
from trustcast.prediction.inference import Inference
from trustcast.state import CourseYear
from trustcast.training.examples import Examples
from trustcast.training.history import History, Holdout, readable
from trustcast.trust.indices import indices
from trustcast.trust.tally import Tally, one_hot

RIVALS: dict[str, Callable[[Examples, Grading], Model]] = {
    "forest": forest.fit,
    "two-step": two_step.fit,
    **{f"two-step: {name}": partial(two_step.fit_with, name) for name in two_step.CLASSIFIERS},
}


def compare(
    years: Mapping[YearId, CourseYear],
    names: Sequence[YearId],
    *,
    every: int = 1,
    holdout: float | None = None,
    progress: Callable[[YearId, int], object] = lambda name, week: None,
) -> pd.DataFrame:
    """A row for each year, scored week and model. The years' own model must be the projection.

    A year that is open, or that had nothing to learn from for most of its weeks, is left out.
    """
    rows: list[dict[str, object]] = []
    for year in readable(years, names):
        if year.closes_at <= clock.now():
            with suppress(NoHistoryError):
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
    found, sizes = indices(tally), tally.confusion.sum(axis=0) + tally.confusion.sum(axis=1)
    return {
        "accuracy": float(found["accuracy"][0]),
        "macro_f1": float((2 * tally.confusion.diagonal()[sizes > 0] / sizes[sizes > 0]).mean()),
        "brier": float(((probabilities - truth) ** 2).sum(axis=1).mean()),
        "grade_error": float(np.abs(grade - average).mean()),
        "trust": float(found["level"][0]),
        "global_trust": float(found["level"][1]),
    }


def _year(
    years: Mapping[YearId, CourseYear],
    name: YearId,
    every: int,
    holdout: float | None,
    progress: Callable[[int], object],
) -> Iterator[dict[str, object]]:
    started = time.process_time()
    run = replay(years, name, holdout=holdout)
    seconds = (time.process_time() - started) / len(run.weeks)
    if 2 * len(run.weeks) <= run.year.weeks:
        return
    history = History(years) if holdout is None else Holdout(run.year, holdout)
    grading = run.year.grading
    weeks = [week for week in run.weeks if len(week.predictions)]
    for week in weeks[min(every, len(weeks)) // 2 :: every]:
        progress(week.week)
        ours = week.indexed.probabilities, week.predictions.grade.to_numpy(), seconds
        said = {"projection": ours} | dict(_rivals(Inference.of(run.year, week.week, history)))
        average = _averages(run)[week.predictions.learner].to_numpy()
        for model, (probabilities, grade, spent) in said.items():
            found = scores(probabilities, grade, average, grading)
            yield {"year": name.year, "week": week.week, "model": model, **found, "seconds": spent}


def _rivals(inference: Inference) -> Iterator[tuple[str, tuple[Floats, Floats, float]]]:
    """Each learns from the examples that it would be given if it were served."""
    examples, grading = inference.split()[0], inference.now.course.grading
    features = inference.features[inference.scored]
    for name, fit in RIVALS.items():
        started = time.process_time()
        model = fit(examples, grading)
        probabilities, grade = model.probabilities(features), model.grade(features) * grading.scale
        yield name, (probabilities, grade, time.process_time() - started)


def _averages(run: Replay) -> "pd.Series[float]":
    assert run.realised
    return run.realised.outcomes.set_index("learner").average
