import numpy as np
import pytest
from scipy.stats import binom

from trustcast.trust.between_year_variance import PRIOR_SD, between_year_sd, prior_sd
from trustcast.trust.indices import indices, margin, wilson
from trustcast.trust.intervals import intervals
from trustcast.trust.tally import Tally, one_hot
from trustcast.trust.views import realised_rows
from trustcast.trust.weekly_tallies import WeeklyTallies


def right_in(n, right):
    """The indices of n predictions of the first class, of which some are right."""
    truth = one_hot((np.arange(n) >= right).astype(int), 3)
    return indices(Tally.of(np.tile([0.6, 0.3, 0.1], (n, 1)), truth))


def live(probabilities):
    return WeeklyTallies(
        Tally.of(probabilities, probabilities),
        Tally.of(probabilities, probabilities * (1 - probabilities)),
    )


def drawn(probabilities, rng):
    return (rng.random((len(probabilities), 1)) > probabilities.cumsum(axis=1)[:, :-1]).sum(axis=1)


@pytest.mark.parametrize(
    ("accuracy", "level", "papers_margin"), [(0.75, 0.833, 0.053), (0.92, 0.947, 0.046)]
)
def test_the_papers_levels_and_margins_come_out(accuracy, level, papers_margin):
    found = right_in(1300, round(1300 * accuracy))
    assert found["level"][0] == pytest.approx(level, abs=5e-4)
    at_130 = margin(found["accuracy"], found["level"], np.array(130))[0]
    assert at_130 == pytest.approx(papers_margin, abs=6e-4)


def test_wilsons_interval_holds_in_a_small_class_where_the_papers_margin_does_not():
    shares, probabilities = np.arange(11) / 10, binom.pmf(np.arange(11), 10, 0.97)
    low, high = wilson(shares, np.array(10))
    papers = np.abs(shares - 0.97) <= margin(shares, np.array(0.95), np.array(10))
    assert probabilities[papers].sum() == pytest.approx(0.26, abs=0.01)
    assert probabilities[(low <= 0.97) & (high >= 0.97)].sum() > 0.9


def test_a_class_with_nobody_in_it_is_undefined_and_the_others_stand():
    found = right_in(10, 6)
    np.testing.assert_allclose(found["accuracy"][2:], [1, 0, np.nan])
    np.testing.assert_allclose(found["precision"][2:], [0.6, np.nan, np.nan])
    np.testing.assert_allclose(found["level"][2:], [0.6, 0.3, np.nan])
    assert found["level"][0] == pytest.approx(0.6 + 0.4 / 3)


def test_one_weak_class_cannot_hide_in_the_global_index():
    probabilities = np.array([[0.99, 0.01]] * 100)
    level = indices(Tally.of(probabilities, one_hot(np.array([0] * 99 + [1]), 2)))["level"]
    assert level[0] > 0.99
    assert level[1] < 0.05


def test_certain_predictions_have_bounds_within_0_and_1():
    bounds = intervals(live(one_hot(np.array([0, 1, 2, 2]), 3)), between_year_sd=0.4)
    assert (bounds["level_low"] == 1).all()
    assert (bounds["level_high"] == 1).all()
    low, high = wilson(np.array([0.0, 1.0]), np.array(5))
    assert (low[0], high[1]) == (0, 1)


@pytest.mark.parametrize("accuracy", [0, 1])
def test_certain_predictions_that_are_all_wrong_or_all_right_have_every_figure(accuracy):
    truth = np.arange(12) % 3
    probabilities = one_hot((truth + 1 - accuracy) % 3, 3)
    rows = realised_rows(
        Tally.stack([Tally.of(probabilities, one_hot(truth, 3))]), [1], ["a", "b", "c"]
    )
    scored = rows[rows.scope != "global"]
    assert scored.accuracy.tolist() == [accuracy] * 4
    assert scored.margin.tolist() == [0] * 4
    assert rows.level.between(0, 1).all()
    assert scored.accuracy_low.between(0, accuracy).all()
    assert scored.accuracy_high.between(accuracy, 1).all()


@pytest.mark.parametrize("name", ["level", "accuracy"])
def test_with_no_drift_the_intervals_hold_nine_times_in_ten(name):
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet([0.8, 0.5, 0.5], 600)
    bounds = intervals(live(probabilities), between_year_sd=0)
    years = [Tally.of(probabilities, one_hot(drawn(probabilities, rng), 3)) for _ in range(1000)]
    truth = indices(Tally.stack(years))[name]
    covered = ((bounds[f"{name}_low"] <= truth) & (truth <= bounds[f"{name}_high"])).mean(axis=0)
    assert covered[[0, 2, 3, 4]] == pytest.approx(0.9, abs=0.035)


def test_drift_keeps_intervals_wide_however_many_learners_there_are():
    tallies = live(np.random.default_rng(0).dirichlet([1, 1, 1], 100_000))
    sampling, with_variance = (intervals(tallies, each) for each in (0, PRIOR_SD))
    assert (sampling["level_high"] - sampling["level_low"]).max() < 0.006
    assert (with_variance["level_high"] - with_variance["level_low"]).min() > 0.02


def test_the_drift_follows_what_past_years_did_from_a_cautious_start():
    rng = np.random.default_rng(0)
    probabilities, years = rng.dirichlet([0.7, 0.7], 20_000), np.arange(20_000) % 2
    off = probabilities * [6, 1] / (probabilities * [6, 1]).sum(axis=1, keepdims=True)

    def found(truth, prior=PRIOR_SD):
        return between_year_sd(probabilities, drawn(truth, rng), np.ones(20_000), years, prior)

    assert PRIOR_SD / 2 < found(probabilities) < PRIOR_SD < found(off)
    assert PRIOR_SD == prior_sd(0, 0) < prior_sd(0, 0.5) < prior_sd(1, 0)
    assert found(probabilities) < found(probabilities, prior_sd(1, 0))
