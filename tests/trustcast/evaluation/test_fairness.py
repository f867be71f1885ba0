import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.predictions import certain, simulated
from trustcast.evaluation import checks
from trustcast.evaluation.fairness import breakdowns
from trustcast.limits import MIN_CELL_SIZE


def compared(frame, **attributes):
    sets = {name: pd.Categorical(values) for name, values in attributes.items()}
    predictions = checks.read(frame)
    return dict(breakdowns(predictions, sets, len(predictions.classes) - 1))


def test_a_set_that_is_missed_more_often_is_marked():
    predicted = ["fail"] * 45 + ["pass"] * 5 + ["fail"] * 20 + ["pass"] * 30
    found = compared(certain(predicted=predicted, actual="fail"), gender=["f"] * 50 + ["m"] * 50)
    figures = found["gender"].figures
    assert figures.missed.tolist() == pytest.approx([0.1, 0.6])
    assert figures.level.tolist() == pytest.approx([0.95, 0.7])
    assert (figures.missed_gap.tolist(), figures.level_gap.tolist()) == ([-1, 1], [1, -1])
    assert [figures.missed_low[1], figures.missed_high[1]] == pytest.approx(
        [0.484, 0.706], abs=1e-3
    )


def test_more_weeks_of_the_same_learners_do_not_narrow_an_interval():
    once, sets = simulated(80, 1), list("ab") * 40
    often = pd.concat(once.assign(week=week) for week in range(20))
    pd.testing.assert_frame_equal(*(compared(f, x=sets)["x"].figures for f in (once, often)))


def test_sets_drawn_at_random_are_seldom_marked():
    random = np.random.default_rng(0)
    found = compared(simulated(600, 2), **{str(n): random.integers(4, size=600) for n in range(40)})
    assert np.mean([each.figures.missed_gap.abs() for each in found.values()]) < 0.05


def test_a_group_of_three_is_pooled_with_the_next_smallest():
    found = compared(simulated(103, 1), group=["a"] * 60 + ["b"] * 40 + ["c"] * 3)["group"]
    assert found.pooled.tolist() == [False, True, True]
    assert found.figures.learners.tolist() == [60, 43]


def test_a_set_that_is_another_but_for_one_learner_is_withheld_with_a_second_as_cover():
    gender, group = ["f"] * 50 + ["m"] * 50, ["a"] * 49 + ["b"] * 26 + ["c"] * 25
    found = compared(simulated(100, 1), gender=gender, group=group)
    assert found["group"].figures.level.isna().tolist() == [True, False, True]


@settings(max_examples=60)
@given(st.lists(st.integers(1, 70), min_size=1, max_size=6), st.integers(0, 99))
def test_no_figure_or_remainder_is_about_fewer_than_ten(sizes, seed):
    frame = simulated(sum(sizes), 1, seed=seed)
    figures = compared(frame, x=np.repeat(range(len(sizes)), sizes))["x"].figures
    for name, everyone in (("level", len(frame)), ("missed", (frame.actual == "high_risk").sum())):
        shown = figures[f"{name}_of"][figures[name].notna()]
        assert (shown >= MIN_CELL_SIZE).all()
        assert shown.empty or not 0 < everyone - shown.sum() < MIN_CELL_SIZE


def test_sets_average_to_the_whole_when_those_who_are_missed_leave_early():
    stayed = certain(predicted=["fail"] * 19 + ["pass"], actual="fail")
    stayed = pd.concat(stayed.assign(week=week, learner=range(20)) for week in range(1, 10))
    left = certain(predicted=["pass"] * 20, actual="fail").assign(week=1, learner=range(20, 40))
    frame = pd.concat([stayed, left])
    missed = compared(frame, gender=list("fm") * 20)["gender"].figures.missed
    assert missed.mean() == pytest.approx((frame.predicted == "pass").mean())
