import numpy as np
import pytest

from tests.support.predictions import certain, of_stories, simulated
from trustcast.evaluation import checks, diagnostics


def test_flips_follow_each_learner_and_see_those_taken_back():
    found = diagnostics.flips(of_stories(["PFPP:P", "PPFF:F", "FFFF:F", "   P:P"]))
    assert found.followed.tolist() == [0, 3, 3, 3]
    assert found.flipped.tolist() == [0, 1, 2, 0]
    assert found.undone.tolist() == [0, 1, 0, 0]
    assert sorted(found.each) == [0, 1, 2]


def test_a_learner_is_found_from_their_first_flag_and_one_who_left_unflagged_never():
    predictions = of_stories(["FPP:F", "PPF:F", "P  :F", "PFF:F", "PFP:P", "PPP:P"])
    found = diagnostics.finding(predictions, predictions.predicted == 1, predictions.actual == 1)
    assert found.found_by.tolist() == [0.25, 0.5, 0.75]
    assert found.troubled_by.tolist() == [0, 0.5, 0.5]
    assert (found.recall, found.precision, found.half_found) == (0.4, 0.8, 2)


def test_a_rule_that_flags_nobody_has_no_precision():
    predictions = of_stories(["PP:F", "PP:P"])
    found = diagnostics.finding(predictions, predictions.predicted == 1, predictions.actual == 1)
    assert (found.recall, found.half_found, np.isnan(found.precision)) == (0, None, True)


def test_calibration_tells_honest_probabilities_from_boastful_ones():
    frame = simulated(6000, 2, ("pass", "fail"))
    honest = diagnostics.calibration(checks.read(frame), 1)
    assert honest.true.to_numpy() == pytest.approx(honest.forecast.to_numpy(), abs=0.04)
    boastful = diagnostics.calibration(checks.read(certain(**frame)), 1).iloc[-1]
    assert boastful.forecast == 1
    assert boastful.true == pytest.approx(
        (frame.actual[frame.predicted == "fail"] == "fail").mean()
    )
    assert boastful.learners == frame.learner[frame.predicted == "fail"].nunique()
