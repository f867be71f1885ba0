from dataclasses import replace
from datetime import timedelta

import pytest

from tests.support.replaying import latest, plain, replayed, simulated
from trustcast.alerts import leavers
from trustcast.alerts.wording import words
from trustcast.results import Alert
from trustcast.risks.leaving import LeaverCount


def changes(done):
    return [alert for week in done.weeks for alert in week.alerts if alert.kind == "leavers"]


def test_an_ordinary_year_raises_none():
    assert changes(plain()) == []


def test_a_wave_of_withdrawals_fires_at_the_next_run_and_resolves_once_it_has_passed():
    events, time = simulated(), plain().year.calendar.week_end(5) + timedelta(days=1)
    wave = [
        {"id": f"wave-{learner}", "type": "withdrawal", "learner": learner}
        | {"time": time.isoformat(), **latest(events)._asdict()}
        for learner in plain().weeks[4].predictions.learner[::3]
    ]
    fired, resolved = changes(replayed(events + wave))
    assert (fired.week, fired.state, fired.scope) == (6, "firing", "leave")
    assert (resolved.week, resolved.state) == (10, "resolved")
    assert "withheld" in fired.message and "observed" not in fired.facts  # few were expected
    assert words(fired, "fr").title == "Bien plus d’abandons que prévu"
    assert "registry" in words(fired, "en").check


def test_withdrawals_that_stop_arriving_in_a_large_course_fire_with_their_figures():
    events = simulated(learners=2500, weeks=8)
    year = latest(events).year
    kept = [each for each in events if (each["type"], each["year"]) != ("withdrawal", year)]
    fired = changes(replayed(kept))[0]
    assert (fired.facts["reason"], fired.facts["observed"]) == ("few_leavers", 0)
    assert f"about {fired.facts['expected']:.0f} learners" in fired.message


@pytest.fixture
def fired(monkeypatch):
    def review(week, left, gap_in=None):
        count = LeaverCount(week - 4, 1000, left, expected=30, high=40, baseline=30)
        monkeypatch.setattr(leavers, "counts", lambda runs, now: [count])
        gap = Alert(gap_in, "data_gap", "activity", "firing", "", {})
        *earlier, run = (
            replace(each, firing=(gap,)) if each.week == gap_in else each
            for each in plain().weeks[:week]
        )
        found = leavers.review(run, plain().year.as_of_week(week), earlier).firing
        return any(alert.kind == "leavers" for alert in found)

    return review


def test_too_few_leavers_at_the_very_end_is_no_alert(fired):
    last = plain().year.weeks
    assert fired(8, 0) and fired(last, 200) and not fired(last, 0)


def test_too_few_leavers_is_no_alert_where_a_data_gap_raised_the_count_expected(fired):
    assert not fired(8, 0, gap_in=4) and not fired(8, 0, gap_in=8)
    assert fired(8, 0, gap_in=3) and fired(8, 200, gap_in=4)
