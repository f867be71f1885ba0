import subprocess
import sys
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trustcast
from tests.support.predictions import certain, simulated
from trustcast.errors import InputError


@settings(max_examples=25)
@given(st.integers(2, 15), st.integers(1, 60), st.integers(0, 1000))
def test_the_realised_view_is_the_papers_for_any_number_of_classes(m, learners, seed):
    frame = simulated(learners, 2, [f"c{j}" for j in range(m)], seed).sample(frac=1, random_state=0)
    found = trustcast.audit(frame).set_index(["week", "scope"])
    assert set(found.view) == {"realised"}
    for week, rows in frame.groupby("week"):
        right = rows.predicted == rows.actual
        assert found.level[week, "overall"] == pytest.approx(np.where(right, 1, 1 / m).mean())
        for name, members in rows.groupby("actual"):
            level, recall = members[f"p_{name}"].mean(), right[members.index].mean()
            z = NormalDist().inv_cdf((1 + level) / 2)
            expected = [
                len(members),
                recall,
                level,
                z * (recall * (1 - recall) / len(members)) ** 0.5,
            ]
            row = found.loc[(week, name), ["n", "accuracy", "level", "margin"]]
            assert row.tolist() == pytest.approx(expected, abs=1e-7)
        for name, flagged in right.groupby(rows.predicted):
            assert found.precision[week, name] == pytest.approx(flagged.mean())


def test_without_true_classes_the_view_is_live_and_states_its_assumption():
    frame = simulated(400, 1)
    live = trustcast.audit(frame.drop(columns="actual"))
    assert set(live.view) == {"live"}
    assert "assumes calibrated probabilities" in live.attrs["notes"][0]
    assert live.accuracy[0] == pytest.approx(frame.filter(like="p_").max(axis=1).mean())
    assert trustcast.audit(frame).attrs["notes"] == []


def test_live_intervals_hold_the_truth_nine_times_in_ten_when_chances_are_calibrated():
    frame = pd.concat(simulated(300, 2, seed=seed).assign(course=seed) for seed in range(100))
    live, true = trustcast.audit(frame.drop(columns="actual")), trustcast.audit(frame)
    for figure in ("accuracy", "level"):
        covered = true[figure].between(live[f"{figure}_low"], live[f"{figure}_high"])
        assert 0.86 < covered[true.scope != "global"].mean() < 0.94


def test_each_course_and_year_is_audited_on_its_own():
    names = [("art", "2025"), ("art", "2026"), ("maths", "2025")]
    parts = [
        simulated(30, 2 + n, seed=n).assign(course=course, year=year)
        for n, (course, year) in enumerate(names)
    ]
    together = trustcast.audit(pd.concat(parts).sample(frac=1, random_state=0))
    pd.testing.assert_frame_equal(
        together, pd.concat(map(trustcast.audit, parts), ignore_index=True)
    )


def test_a_week_that_lacks_some_true_classes_has_both_views():
    frame = simulated(50, 3)
    frame.loc[90:, "actual"] = None
    found = trustcast.audit(frame)
    assert found[found.scope == "overall"][["week", "view", "n"]].to_numpy().tolist() == [
        [1, "realised", 50], [2, "live", 50], [2, "realised", 40], [3, "live", 50],
    ]  # fmt: skip
    assert found.attrs["notes"][1].startswith("60 of 150 predictions have no `actual`")


def test_a_class_with_nobody_in_it_is_undefined_and_still_counts_as_a_class():
    frame = certain(predicted=["pass", "fail"], actual=["pass", "pass"]).assign(p_other=0.0)
    found = trustcast.audit(frame).set_index("scope")
    assert found.level["overall"] == pytest.approx((1 + 1 / 3) / 2)
    assert (found.n["fail"], found.precision["fail"]) == (0, 0)
    assert found.loc["fail", ["accuracy", "level", "margin"]].isna().all()


@pytest.mark.parametrize("actual", [["pass", "fail"], ["fail", "pass"], [None, None]])
def test_certainty_keeps_every_bound_within_0_and_1(actual):
    found = trustcast.audit(certain(predicted=["pass", "fail"], actual=actual))
    figures = found[found.scope != "global"][["margin", "accuracy_low", "accuracy_high"]]
    assert ((figures >= 0) & (figures <= 1)).all(axis=None)


def test_the_class_predicted_need_not_be_the_most_probable():
    frame = pd.DataFrame({"predicted": ["b"], "p_a": [0.7], "p_b": [0.3], "actual": ["b"]})
    assert trustcast.audit(frame).accuracy[0] == 1


def test_too_many_weeks_of_too_many_classes_are_refused():
    frame = simulated(30, 1, [str(j) for j in range(900)]).assign(week=range(30))
    with pytest.raises(InputError, match="too many for one audit"):
        trustcast.audit(frame)


def test_importing_the_package_loads_no_library():
    code = "import sys, trustcast; trustcast.audit; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
