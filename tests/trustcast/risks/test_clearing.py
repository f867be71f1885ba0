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


def test_a_clearing_in_a_past_year_raises_the_leavers_expected_in_the_first_week():
    events = simulated()
    time = years_of(events)[YearId("physics", "2025")].calendar.instant(2).isoformat()
    enrolments = [e for e in events if (e["type"], e["year"]) == ("enrolment", "2025")][::5]
    cleared = [
        {name: each[name] for name in ("course", "year", "learner")}
        | {"id": f"cleared-{number}", "type": "withdrawal", "time": time}
        for number, each in enumerate(enrolments)
    ]
    this = YearId("physics", "2026")
    usual, raised = (
        replay(years, this, now=years[this].due_at(1)).weeks[0].predictions.risk_leave.mean()
        for years in map(years_of, (events, events + cleared))
    )
    assert raised > usual + 0.05
