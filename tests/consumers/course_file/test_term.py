from datetime import date, timedelta

import numpy as np
import pytest

from consumers.course_file import term

MONDAY = date(2026, 9, 7)


def first_week(rates, learners=200, first_day=0, due=None):
    """Of simulated learners, who each come on a day with that day's probability."""
    came = np.random.default_rng(0).random((learners, len(rates))) < rates
    visits = {(MONDAY + timedelta(first_day + int(d)), str(who)) for who, d in np.argwhere(came)}
    return term.first_week(visits, term.busy_weeks(visits)[0], due)


@pytest.mark.parametrize("days", [9, 16, 30])
def test_the_weeks_in_which_a_course_is_open_early_are_not_its_first(days):
    rates = [0.6, 0.4] + [0.25] * (days - 2) + [0.45] * 70
    assert first_week(rates, first_day=-days) == MONDAY


@pytest.mark.parametrize("learners", [15, 400])
@pytest.mark.parametrize(
    "rates",
    [[0.3] * 70, np.linspace(0.5, 0.2, 70), [0.3] * 14 + [0.6] * 7 + [0.3] * 49, [0.4] * 5],
    ids=["steady", "fading", "a deadline", "five days old"],
)
def test_a_course_that_opens_when_it_starts_keeps_its_first_week(rates, learners):
    assert first_week(rates, learners) == MONDAY


def test_no_work_is_due_before_the_first_week():
    assert first_week([0.2] * 21 + [0.5] * 50, due=MONDAY + timedelta(11)) == MONDAY
