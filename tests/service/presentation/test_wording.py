import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from service.presentation import wording
from trustcast.course.grading import Grading

NAN = float("nan")


@pytest.mark.parametrize(
    ("share", "words", "number"),
    [
        (0, "none", "0%"),
        (0.001, "fewer than 1 in 10", "<1%"),
        (0.25, "about 3 in 10", "25%"),
        (0.84, "about 8 in 10", "84%"),
        (0.999, "more than 9 in 10", ">99%"),
        (1, "all", "100%"),
        (NAN, "an unknown share", "–"),
        (None, "an unknown share", "–"),
    ],
)
def test_a_share_is_never_rounded_to_a_certainty(share, words, number):
    assert (wording.in_ten(share), wording.percent(share)) == (words, number)


def test_a_grade_is_finer_on_a_small_scale_and_is_never_minus_zero():
    assert (wording.grade(12.46, 20), wording.grade(3.456, 4)) == ("12.5", "3.46")
    assert (wording.grade(-0.3, 20, "+"), wording.grade(-0.01, 20, "+")) == ("−0.3", "+0.0")


def test_an_interval_needs_both_ends():
    assert (wording.between(0.74, 0.88), wording.between(0.7, NAN)) == ("74% to 88%", "–")


@pytest.mark.parametrize(
    ("classes", "words"),
    [
        (["high_risk"], "high risk"),
        (["medium_risk", "high_risk"], "medium or high risk"),
        (["success", "medium_risk", "high_risk"], "success, medium risk or high risk"),
        (["A", "B"], "A or B"),
    ],
)
def test_a_set_of_classes_reads_as_a_choice(classes, words):
    assert wording.either(classes) == words


def test_counts_agree_with_their_noun():
    assert [wording.counted(n, "week") for n in (1, 1204)] == ["1 week", "1,204 weeks"]


@given(st.floats(-0.2, 0.2), st.sampled_from([40, 60, 66.66]), st.booleans())
def test_a_rounded_grade_stays_in_its_class_and_within_a_tenth(offset, bound, inclusive):
    grading, exact = Grading(100, ("pass", "fail"), (bound,), (inclusive,)), bound + offset
    shown = float(wording.classed_grade(exact, grading))
    assert abs(shown - exact) <= 0.1 + 1e-9
    assert grading.classify(np.array(shown)) == grading.classify(np.array(exact))


def test_weeks_are_listed_in_runs():
    assert wording.weeks([3]) == "week 3"
    assert wording.weeks([9, 3, 4, 5]) == "weeks 3 to 5 and 9"


def test_one_percentage_is_always_worded_the_same_way():
    shares = [step / 10_000 for step in range(10_001)]
    pairs = {(wording.percent(share), wording.in_ten(share)) for share in shares}
    assert len(pairs) == len(dict(pairs)) and ("75%", "about 8 in 10") in pairs
