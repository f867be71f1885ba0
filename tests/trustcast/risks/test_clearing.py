import pandas as pd
import pytest

from jobs.replay.run import replay
from tests.support.events import event, plan, year_of
from tests.support.replaying import simulated, years_of
from trustcast.events.batch import YearId
from trustcast.risks.clearing import Clearing


def year_with(days):
    """A hundred learners, of whom one withdraws on each of the days."""
    learners = [f"learner-{number}" for number in range(98)]
    events = [*plan(), *(event("enrolment", learner=who) for who in learners)]
    leavers = zip(days, learners, strict=False)
    return year_of([*events, *(event("withdrawal", day, learner=who) for day, who in leavers)])


@pytest.mark.parametrize("days", [[], range(30), [12] * 4, [60] * 10])
def test_none_is_expected_after_scattered_few_or_late_withdrawals(days):
    clearing = Clearing.of([year_with(days).final()])
    assert clearing.expected(year_with([]).as_of_week(1)) == 0


def test_it_is_expected_until_it_has_happened_or_its_season_is_over():
    clearing = Clearing.of([year_with([day] * 10).final() for day in (0, 27)])
    cleared, waiting = year_with([12] * 10), year_with([])
    assert 0.05 < clearing.expected(cleared.as_of_week(1)) < 0.1
    assert clearing.expected(cleared.as_of_week(2)) == 0
    weekly = [clearing.expected(waiting.as_of_week(week)) for week in (2, 4, 6)]
    assert weekly[0] > weekly[1] > weekly[2] == 0


def test_a_past_clearing_raises_the_leavers_expected_until_this_years_and_among_the_least_seen():
    events, this = simulated(), YearId("physics", "2026")

    def cleared(year, day):
        time = years_of(events)[YearId("physics", year)].calendar.instant(day).isoformat()
        enrolments = [e for e in events if (e["type"], e["year"]) == ("enrolment", year)][::5]
        return [
            {name: each[name] for name in ("course", "year", "learner")}
            | {"id": f"cleared-{year}-{number}", "type": "withdrawal", "time": time}
            for number, each in enumerate(enrolments)
        ]

    years = [years_of(events + more) for more in ([], cleared("2025", 27) + cleared("2026", 10))]
    usual, raised = (
        [
            w.predictions.set_index("learner").risk_leave
            for w in replay(y, this, now=y[this].due_at(2)).weeks
        ]
        for y in years
    )
    assert raised[0].mean() > usual[0].mean() + 0.05
    first_week = years[0][this].as_of_week(1)
    visits = pd.Series((first_week.activity > 0).sum(axis=1), first_week.learners)
    added = (raised[0] - usual[0]).groupby(visits > visits.median()).mean()
    assert added[False] > 5 * added[True]
    assert raised[1].mean() < usual[1].mean() + 0.02
