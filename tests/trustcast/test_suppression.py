import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.subtraction import small_counts, small_remainder
from trustcast import suppression
from trustcast.results import TRUST_VALUES
from trustcast.trust import views
from trustcast.trust.tally import Tally


def week_of(confusion):
    """The realised rows and the headcounts of a week; `confusion` is [true, predicted]."""
    confusion = np.array(confusion, float)
    classes, given = list("abcd"[: len(confusion)]), 0.6 * confusion.sum(axis=1)
    trust = views.realised_rows(Tally.stack([Tally(confusion, given, given)]), [1], classes)
    return trust, dict(zip(classes, confusion.sum(axis=0).astype(int).tolist(), strict=True))


def shown(confusion):
    trust, counts = week_of(confusion)
    rows = suppression.shown_trust(trust, {(1, name): count for name, count in counts.items()})
    figures = rows.set_index("scope")[list(TRUST_VALUES)].stack().dropna().to_dict()
    return figures, suppression.headcounts(counts, list(counts))


@given(st.lists(st.integers(0, 40), min_size=2, max_size=5))
def test_no_count_under_ten_is_shown_or_left_to_be_worked_out(sizes):
    counts = {str(place): size for place, size in enumerate(sizes)}
    assert small_remainder(sum(sizes), suppression.headcounts(counts, list(counts)).values()) == []


@pytest.mark.parametrize("classes", [2, 3, 4])
def test_no_small_class_can_be_solved_for_from_a_weeks_figures(classes):
    rng = np.random.default_rng(classes)
    for _ in range(250):
        sizes = rng.choice([0, 1, 3, 8, 12, 40], (classes, classes))
        confusion = sizes * (rng.random(sizes.shape) < 0.3 + 0.5 * np.eye(classes))
        figures, counts = shown(confusion)
        if confusion.sum() < 10:
            assert not figures and set(counts.values()) == {None}
            continue
        assert small_counts(list(counts), confusion.sum(), counts, figures) == {}, confusion
        for name, members in zip(counts, confusion.sum(axis=1), strict=True):
            assert ((name, "level") in figures) == (members >= 10)


@pytest.mark.parametrize(
    ("figures", "predicted", "found"),
    [
        ({("a", "n"): 47}, {}, ("members", ("b",))),
        ({("overall", "accuracy"): 0.94}, {"a": 50, "b": 0}, ("members", ("b",))),
        ({("a", "n"): 35, ("a", "accuracy"): 1, ("b", "accuracy"): 0.2}, {}, ("predicted", ("b",))),
    ],
)
def test_the_attempt_at_subtraction_finds_what_is_given_away(figures, predicted, found):
    assert small_counts(["a", "b"], 50, predicted, figures) == {found: 3}


def test_nothing_is_withheld_when_every_class_is_large():
    confusion = [[30, 4, 0], [3, 15, 2], [0, 2, 9]]
    trust, counts = week_of(confusion)
    figures, headcounts = shown(confusion)
    assert len(figures) == trust[list(TRUST_VALUES)].count().sum()
    assert headcounts == counts


@pytest.mark.parametrize("last", [[0, 2, 5], [0, 8, 4]], ids=["few members", "few predicted"])
def test_a_small_class_takes_the_next_smallest_and_the_global_index_with_it(last):
    figures, _ = shown([[40, 4, 0], [3, 15, 4], last])
    assert {scope for scope, column in figures if column == "accuracy"} == {"overall", "a"}
    assert {scope for scope, column in figures if column == "precision"} == {"a"}
    assert ("b", "level") in figures
    assert ("global", "level") not in figures


def test_a_revised_row_does_not_repeat_a_live_level_that_was_too_small_to_judge():
    trust, counts = week_of([[30, 4], [3, 15]])
    trust = trust.assign(view="revised", expected_level=0.7, alert_bound=[None, None, 0.5, None])
    rows = suppression.shown_trust(trust, {(1, name): count for name, count in counts.items()})
    assert pd.notna(rows.expected_level).tolist() == [False, False, True, False]
