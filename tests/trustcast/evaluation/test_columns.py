import pandas as pd
import pytest

import trustcast
from tests.support.predictions import simulated
from trustcast.errors import InputError

FRAME = simulated(30, 2, ("pass", "fail"))
RISK = [0.8, 0.1, 0.4, 0.7]


def levels(frame, **names):
    table = trustcast.audit(pd.DataFrame(frame), **names)
    return table.set_index(["week", "view", "scope"]).level.sort_index()


@pytest.mark.parametrize(
    "names",
    [
        {"predicted": "y_pred", "actual": "y_true"},
        {"predicted": "Predicted Class", "actual": "Ground-Truth"},
        {"predicted": "prediction", "actual": "label"},
        {"p_pass": "y_pred_proba_pass", "p_fail": "y_pred_proba_fail"},
        {"p_pass": "P(pass)", "p_fail": "P(fail)"},
        {"p_pass": "Probability of pass", "p_fail": "Probability of fail"},
        {"p_pass": "other"},
        {"p_pass": "other", "p_fail": "y_score"},
        {"p_pass": "probability", "p_fail": "other"},
        {"predicted": "other"},
    ],
)
def test_usual_names_one_probability_or_no_predicted_class_give_the_same_figures(names):
    pd.testing.assert_series_equal(levels(FRAME.rename(columns=names)), levels(FRAME))


def test_keywords_name_any_columns_and_win_over_usual_names():
    frame = FRAME.rename(columns={"actual": "end", "p_fail": "risk", "week": "t"})
    named = levels(frame.assign(actual="x"), actual="end", probabilities={"fail": "risk"}, week="t")
    pd.testing.assert_series_equal(named, levels(FRAME))


@pytest.mark.parametrize(
    "columns",
    [
        {"y_true": [1, 0, 1, 0], "y_pred": [1, 0, 0, 1], "y_pred_proba": RISK},
        {"y_true": [1, 0, 1, 0], "y_pred": [True, False, False, True], "y_pred_proba": RISK},
        {"target": [1, 0, 1, 0], "y_pred_proba": RISK},
    ],
)
def test_a_lone_probability_is_that_of_one_or_true(columns):
    table = trustcast.audit(pd.DataFrame(columns))
    assert (table.view[0], table.accuracy[0]) == ("realised", 0.5)
    assert table.level.tolist()[2:] == pytest.approx([0.6, 0.6])
    assert "'y_pred_proba' is read as the probability of" in table.attrs["notes"][0]


@pytest.mark.parametrize(
    "columns",
    [
        {"actual": ["pass", "fail", "pass", "fail"], "probability": RISK},
        {"predicted": ["pass", "fail", "pass", "fail"], "probability": RISK},
        {"predicted": [1, 0, 0, 1], "probability": [0.8, 0.9, 0.6, 0.7]},
        {"predicted": [0, 1, 1, 0], "probability": RISK},
    ],
    ids=["no prediction", "overlapping", "a confidence", "the other class"],
)
def test_a_lone_probability_whose_class_is_in_doubt_is_refused(columns):
    with pytest.raises(InputError, match="not clear which class `probability` is"):
        trustcast.audit(pd.DataFrame(columns))


def test_columns_that_are_not_used_are_named_with_the_way_to_give_the_true_class():
    table = trustcast.audit(FRAME.rename(columns={"actual": "ended"}).assign(label="2B"))
    assert set(table.view) == {"live"}
    assert "not used: 'ended', 'label'. If one has the true class" in table.attrs["notes"][-1]
