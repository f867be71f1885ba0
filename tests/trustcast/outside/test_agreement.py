"""Simulated learners: Q knows one signal of each, and a model knows less, as much, or more."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from trustcast.outside.agreement import assess
from trustcast.results.models import Agreement
from trustcast.trust.weekly_predictions import WeeklyPredictions

WEEKS, FAULT = 12, 7


def classes(mean, sd):
    return np.diff(ndtr((mean[:, None] - np.array([0.2, -0.6])) / sd), prepend=0, append=1)


class Year:
    def __init__(self, learners, seed=0):
        self.rng = np.random.default_rng(seed)
        self.known, self.hidden = self.rng.normal(0, [[0.8], [0.6]], (2, learners))

    def beliefs(self):
        return classes(self.known, 0.6)

    def noisy(self):
        return classes(self.known + self.rng.normal(0, 0.3, len(self.known)), 0.4)

    def oracle(self):
        return classes(self.known + self.hidden, 1e-6)

    def hedged(self):
        return 0.3 * self.noisy() + 0.7 * self.beliefs().mean(axis=0)

    def bad_join(self, share=1.0):
        sent = self.noisy()
        moved = round(share * len(sent))
        return np.vstack([np.roll(sent[:moved], 1, axis=0), sent[moved:]])

    def dropped(self, model, beliefs=None):
        """The weeks in which the alert fires. Both arguments are functions of the week."""
        state, weeks, found = Agreement(), {}, []
        for week in range(1, WEEKS + 1):
            sent = model(week)
            weeks[week] = WeeklyPredictions(pd.RangeIndex(len(sent)), sent, sent.argmax(axis=1))
            believed = beliefs(week) if beliefs else self.beliefs()
            state = assess(state, weeks, week, believed, doubtful=False)
            found += [week] if state.dropped else []
        return found


FAULTS = {
    "a bad join": Year.bad_join,
    "a bad join of a third": lambda year: year.bad_join(1 / 3),
    "swapped classes": lambda year: year.noisy()[:, ::-1],
    "one answer for all": lambda year: np.tile([0.6, 0.3, 0.1], (len(year.known), 1)),
    "all at high risk": lambda year: 0.2 * year.noisy() + [0, 0, 0.8],
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_fires_in_its_first_week_and_for_as_long_as_it_lasts(fault):
    year = Year(500)
    found = year.dropped(lambda w: FAULTS[fault](year) if FAULT <= w < 11 else year.noisy())
    assert found == [7, 8, 9, 10]


@pytest.mark.parametrize("later", [Year.oracle, Year.hedged])
def test_a_model_that_becomes_better_than_ours_or_only_less_sure_raises_nothing(later):
    year = Year(2000)
    assert year.dropped(lambda week: later(year) if week >= FAULT else year.noisy()) == []


def test_a_fault_in_our_own_beliefs_is_not_blamed_on_the_model():
    year = Year(2000)
    mixed = year.rng.permutation(year.beliefs())
    assert (
        year.dropped(lambda _: year.noisy(), lambda w: mixed if w >= FAULT else year.beliefs())
        == []
    )


def test_a_model_that_is_wrong_from_its_first_week_fires_until_it_is_mended():
    year = Year(500)
    assert year.dropped(lambda week: year.bad_join() if week < 4 else year.noisy()) == [1, 2, 3]


def test_in_courses_of_forty_sound_models_hardly_ever_fire_and_bad_joins_nearly_always_do():
    years = [Year(40, seed) for seed in range(100)]
    found = [y.dropped(lambda w, y=y: y.bad_join() if w == WEEKS else y.noisy()) for y in years]
    assert sum(min(weeks, default=WEEKS) < WEEKS for weeks in found) <= 2
    assert sum(WEEKS in weeks for weeks in found) >= 90


def test_nothing_is_measured_on_too_few_learners():
    year = Year(9)
    assert year.dropped(lambda week: year.bad_join() if week >= FAULT else year.noisy()) == []


@pytest.mark.parametrize("seed", range(3))
def test_a_model_that_decays_a_little_each_week_fires_before_it_has_lost_half(seed):
    year = Year(500, seed)
    found = year.dropped(lambda week: year.bad_join(max(week - 2, 0) * 0.04))
    assert found
    assert found == list(range(found[0], WEEKS + 1))
