import numpy as np
import pytest

from tests.support.predictions import certain, simulated
from trustcast.evaluation import checks, diagnostics


def of(stories):
    """A story is a letter a week, P or F as predicted or a space for none, then the true class."""
    names = {"P": "pass", "F": "fail"}
    rows = [
        (week, number, names[letter], names[story[-1]])
        for number, story in enumerate(stories)
        for week, letter in enumerate(story[:-2], 1)
        if letter != " "
    ]
    columns = zip(["week", "learner", "predicted", "actual"], zip(*rows, strict=True), strict=True)
    return checks.read(certain(**dict(columns)).sample(frac=1, random_state=1))


def test_flips_follow_each_learner_and_see_those_taken_back():
    found = diagnostics.flips(of(["PFPP:P", "PPFF:F", "FFFF:F", "   P:P"]))
    assert found.followed.tolist() == [0, 3, 3, 3]
    assert found.flipped.tolist() == [0, 1, 2, 0]
    assert found.undone.tolist() == [0, 1, 0, 0]
    assert sorted(found.each) == [0, 1, 2]


def test_a_learner_is_found_from_their_first_flag_and_one_who_left_unflagged_never():
    predictions = of(["FPP:F", "PPF:F", "P  :F", "PFF:F", "PFP:P", "PPP:P"])
    found = diagnostics.finding(predictions, predictions.predicted == 1, predictions.actual == 1)
    assert found.found_by.tolist() == [0.25, 0.5, 0.75]
    assert found.troubled_by.tolist() == [0, 0.5, 0.5]
    assert (found.recall, found.precision, found.half_found) == (0.4, 0.8, 2)


def test_a_rule_that_flags_nobody_has_no_precision():
    predictions = of(["PP:F", "PP:P"])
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
