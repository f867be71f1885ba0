import numpy as np
import pandas as pd
import pytest

import trustcast
from tests.support.predictions import simulated
from trustcast.errors import InputError
from trustcast.evaluation import checks


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("p_success", 1.5, "`p_success` is '1.5', not a probability"),
        ("p_high_risk", -0.1, "`p_high_risk` is '-0.1', not a probability"),
        ("p_success", None, "`p_success` is empty"),
        ("p_success", "likely", "`p_success` is 'likely'"),
        ("p_success", 0.999, "the probabilities sum to 1.* over p_success, p_medium_risk"),
        ("predicted", "dropout", "`predicted` is 'dropout', an unknown class.* success, medium"),
        ("predicted", " ", "`predicted` is empty"),
        ("actual", "Withdrawn", "`actual` is 'Withdrawn', an unknown class"),
        ("week", 1.5, "`week` is '1.5', not a whole number"),
        ("week", None, "`week` is empty"),
        ("course", None, "`course` is empty"),
        ("course", "ART", "'ART' and 'art' may be one course"),
    ],
)
def test_a_fault_is_named_with_its_row(column, value, cause):
    frame = simulated(10, 1).assign(course="art").astype(object).set_axis(range(100, 110))
    frame.loc[107, column] = value
    with pytest.raises(InputError, match=f"^row 107: {cause}"):
        trustcast.audit(frame)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda f: f[["predicted", "actual"]], "each class needs a column"),
        (lambda f: f.assign(predicted=None), "`predicted` is empty"),
        (lambda f: f.drop(columns=["p_success", "p_high_risk"]), "each class needs a column"),
        (lambda f: f.assign(Actual="x"), "two columns named `actual`"),
        (lambda f: f.assign(p_overall=0), "other than 'overall'"),
        (lambda f: f[:0], "no rows"),
        (lambda f: f.assign(p_success=50), r"\(9 more like it\)"),
    ],
)
def test_a_table_that_is_not_predictions_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        trustcast.audit(change(simulated(10, 1)))


@pytest.mark.parametrize("decimals", [2, 3, 6])
def test_rounded_probabilities_are_accepted(decimals):
    assert len(checks.read(simulated(500, 1, list("abcde")).round(decimals))) == 500


def test_a_small_excess_that_rounding_cannot_explain_is_refused():
    with pytest.raises(InputError, match=r"sum to 1\.0077,"):
        checks.read(pd.DataFrame({"predicted": ["a"], "p_a": [0.5077], "p_b": [0.5]}))


@pytest.mark.parametrize(
    ("classes", "written"),
    [
        (("0", "1"), [1.0, 0.0, np.nan]),
        (("False", "True"), [True, False, None]),
        (("False", "True"), [1, "0", None]),
        (("0", "1"), ["TRUE", False, None]),
        (("low_risk", "high_risk"), [" High Risk", "LOW_RISK", ""]),
        (("a", "A"), ["A", "a", None]),
        (("+", "-"), ["'-", "'+", None]),
        (("x", "y"), pd.Categorical(["y", "x", None], ["unused", "x", "y"])),
    ],
)
def test_classes_are_recognised_however_they_are_typed(classes, written):
    columns = {"predicted": classes[0], "actual": written} | {f"p_{c}": 0.5 for c in classes}
    assert checks.read(pd.DataFrame(columns)).actual.tolist() == [1, 0, -1]


def test_the_callers_frame_is_left_as_it_was():
    frame = simulated(20, 2).rename(columns={"week": " Week"})
    before = frame.copy()
    assert set(trustcast.audit(frame).week) == {1, 2}
    pd.testing.assert_frame_equal(frame, before)


def test_someone_in_two_courses_is_a_learner_in_each():
    frame = pd.concat([simulated(5, 2).assign(course=name) for name in "ab"])
    assert checks.read(frame).count_learners() == 10
