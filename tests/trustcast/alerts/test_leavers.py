from datetime import timedelta

from tests.support.replaying import latest, plain, replayed, simulated
from trustcast.alerts.wording import words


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
