from datetime import UTC, datetime

import numpy as np
import pytest
from sklearn import metrics

from jobs.replay.compare import compare, scores, summary
from jobs.replay.run import replay
from jobs.simulator.years import school
from trustcast.course.grading import Grading
from trustcast.course.options import CourseOptions
from trustcast.errors import InputError
from trustcast.state.in_memory import InMemoryYears

NOW = datetime(2025, 6, 1, tzinfo=UTC)


def years(model="projection", past_years=1):
    events = school(
        courses=1, learners=120, weeks=5, past_years=past_years, fault=None, now=NOW, week=30
    )
    return InMemoryYears(events, lambda _: CourseOptions(model=model))


@pytest.fixture(scope="module")
def weekly():
    known = years()
    return compare(known, sorted(known), every=3)


@pytest.mark.parametrize("seed", range(5))
def test_the_scores_are_scikit_learns(seed):
    rng, grading = np.random.default_rng(seed), Grading.usual()
    probabilities, (grade, average) = (
        rng.dirichlet([1, 1, 1], 30),
        rng.uniform(0, 20, (2, 30)),
    )
    actual, predicted = grading.classify(average), probabilities.argmax(axis=1)
    figures = scores(probabilities, grade, average, grading)
    assert [
        figures[name] for name in ("accuracy", "macro_f1", "brier", "grade_error")
    ] == pytest.approx(
        [
            metrics.accuracy_score(actual, predicted),
            metrics.f1_score(actual, predicted, average="macro"),
            np.square(probabilities - np.eye(3)[actual]).sum() / 30,
            metrics.mean_absolute_error(average, grade),
        ]
    )


def test_nine_models_are_scored_on_the_same_weeks_of_the_year_that_has_a_past(weekly):
    assert set(weekly.year) == {max(years()).year}
    assert weekly.groupby("model").week.agg(list).tolist() == [[2, 5]] * 9
    assert summary(weekly).model.tolist()[:3] == ["projection", "forest", "two-step"]
    assert (summary(weekly).drop(columns="model") > 0).all(axis=None)


@pytest.mark.parametrize("model", ["projection", "two-step"])
def test_a_model_scores_what_it_would_if_it_were_served(weekly, model):
    served = years(model)
    trust = replay(served, max(served)).realised.trust.set_index(["scope", "week"])
    rows = weekly[weekly.model == model]
    assert rows.accuracy.tolist() == pytest.approx(trust.accuracy["overall"][rows.week].tolist())
    assert rows.global_trust.tolist() == pytest.approx(trust.level["global"][rows.week].tolist())


def test_a_single_year_needs_a_holdout():
    only = years(past_years=0)
    with pytest.raises(InputError, match="--holdout"):
        compare(only, list(only))
    assert len(compare(only, list(only), every=99, holdout=0.2)) == 9
