"""`review` on weeks whose levels are written here, so that the rules are tested without a model."""

import numpy as np
import pandas as pd
import pytest

from tests.support.alerting import years
from trustcast.alerts import firing, newsworthy, review
from trustcast.course.options import CourseOptions
from trustcast.errors import InputError
from trustcast.results import RunState, Training, WeeklyResult

CLASSES = ("success", "medium_risk", "high_risk")
TRAINING = Training("projection", "1", 1, 1)


def run(level, *, last=24, learners=100, seen=None, fault=None, small_from=99, **options):
    """`level(week, as_of_week, class)` gives each level; None stands for the usual 0.6."""
    past, year = years(fault)
    past, weeks = [past.final()], []
    probabilities = np.random.default_rng(0).dirichlet([2, 2, 2], 3 * learners)
    predictions = pd.DataFrame(probabilities, columns=[f"p_{name}" for name in CLASSES])
    predictions["learner"] = predictions.index.map(str)
    for today in range(1, last + 1):
        rows = [
            (week, today, "live" if week == today else "revised", name, level(week, today, name))
            for week in range(1, today + 1)
            for name in CLASSES
        ]
        trust = pd.DataFrame(rows, columns=["week", "as_of_week", "view", "scope", "level"])
        trust = trust.assign(level=[0.6 if row[-1] is None else row[-1] for row in rows])
        size = learners if today < small_from else 9
        result = WeeklyResult(
            today, predictions, trust.assign(n=size), TRAINING, RunState(None, [], None, None)
        )
        now = seen(year, today) if seen else year.as_of_week(today)
        weeks.append(review(result, now, weeks, past, CourseOptions(**options)))
    return weeks


def changes(weeks):
    alerts = (alert for week in weeks for alert in week.alerts if alert.kind == "trust_drop")
    return [(alert.week, alert.scope, alert.state) for alert in alerts]


def fall(scope="high_risk", to=0.2, at=10, until=99):
    """What was predicted before week `at` is contradicted from then on."""
    return lambda week, today, name: to if name == scope and week < at <= today < until else None


def test_a_level_that_is_low_but_was_given_as_low_is_no_drop():
    assert changes(run(lambda week, today, name: 0.1 + week / 50)) == []


def test_a_drop_fires_once_and_time_does_not_resolve_it():
    weeks = run(fall(), last=35)
    assert changes(weeks) == [(10, "high_risk", "firing")]
    assert {week.judged_week for week in weeks[9:]} == {6}


def test_a_drop_says_what_fell_from_what_to_what():
    [alert] = run(fall(), last=10)[-1].alerts
    assert "“high risk” for week 6 fell from 60% to 20%" in alert.message
    assert "Check the latest assessments" in alert.message


def test_the_judged_week_shows_its_expected_level_and_the_bound_that_was_applied():
    week = run(fall(), last=10)[-1]
    row = week.trust.set_index(["week", "scope"]).loc[week.judged_week, "high_risk"]
    assert row.level < row.alert_bound == week.alerts[0].facts["bound"] < row.expected_level == 0.6


def test_a_drop_resolves_once_when_the_level_is_back():
    assert changes(run(fall(until=14)))[1:] == [(14, "high_risk", "resolved")]


def test_a_drop_that_goes_on_gives_today_s_level_and_keeps_its_week():
    def level(week, today, name):
        return fall(to={11: 0.1, 12: 0.48}.get(today, 0.2))(week, today, name)

    weeks = run(level, last=12)
    assert changes(weeks) == [(10, "high_risk", "firing")]
    [worse], [better] = (week.firing for week in weeks[-2:])
    assert worse.since_week == better.since_week == 10
    assert "fell from 60% to 10%, under its bound" in worse.message
    assert "is now 48%, against 60%" in better.message


def test_a_level_that_comes_back_with_no_new_work_resolves_nothing():
    def stalled(year, week):
        return year.as_of_week(min(week, 10))

    assert changes(run(fall(until=14), seen=stalled)) == [(10, "high_risk", "firing")]


def test_a_level_that_hovers_at_its_bound_does_not_come_and_go():
    bound = run(fall(), last=10)[-1].alerts[0].facts["bound"]

    def hovering(week, today, name):
        return fall(to=bound + (0.01 if today % 2 else -0.01))(week, today, name)

    assert changes(run(hovering)) == [(10, "high_risk", "firing")]


def test_weeks_predicted_from_faulty_data_are_not_judged_once_it_is_mended():
    def level(week, today, name):
        return 0.1 if 10 <= week < 14 <= today else fall(until=14)(week, today, name)

    assert [state for *_, state in changes(run(level))] == ["firing", "resolved"]


def test_a_drop_that_reaches_another_class_is_no_news_and_both_resolve_together():
    def level(*at):
        return fall(until=16)(*at) or fall("medium_risk", at=13, until=18)(*at)

    weeks = run(level)
    assert changes(weeks) == [
        (10, "high_risk", "firing"),
        (13, "medium_risk", "firing"),
        (18, "high_risk", "resolved"),
        (18, "medium_risk", "resolved"),
    ]
    assert [week.week for week in weeks if newsworthy(week.alerts)] == [10, 18]


def test_a_small_class_is_allowed_a_larger_fall():
    assert changes(run(fall(to=0.42), learners=2000)) != []
    assert changes(run(fall(to=0.42), learners=12)) == []


def test_too_few_learners_is_never_an_alert_and_has_no_bound():
    weeks = run(fall(to=0), learners=9, floors={"success": {"level": 0.9}})
    assert changes(weeks) == []
    assert weeks[-1].trust.query("view == 'revised'").alert_bound.isna().all()


def test_a_week_with_no_value_does_not_stop_later_alerts():
    def level(week, today, name):
        return np.nan if week == 3 else fall()(week, today, name)

    assert changes(run(level)) == [(10, "high_risk", "firing")]


def test_a_smaller_fall_is_a_drop_when_the_marks_are_known_to_be_wrong():
    slight = fall(to=0.52, at=13)
    assert changes(run(slight)) == []
    weeks = run(slight, fault="wrong_scale")
    [drop] = [alert for week in weeks for alert in week.alerts if alert.kind == "trust_drop"]
    assert "wrong scale" in drop.message


def test_wrong_marks_are_no_drop_while_the_levels_hold():
    weeks = run(lambda *_: None, fault="wrong_scale")
    assert [alert.kind for alert in firing(a for w in weeks for a in w.alerts)] == ["data_gap"]


def test_a_floor_holds_from_its_week_until_the_level_clears_it():
    floors = {"medium_risk": {"level": 0.5, "from_week": 8}}
    weeks = run(lambda week, today, name: 0.205 + week / 50, floors=floors)
    assert changes(weeks) == [(8, "medium_risk", "firing"), (16, "medium_risk", "resolved")]
    assert "is 36%, under the floor of 50%" in weeks[7].alerts[0].message
    live = [week.trust.query("view == 'live'").alert_bound.max() for week in weeks[6:8]]
    np.testing.assert_array_equal(live, [np.nan, 0.5])


def test_a_class_that_has_dropped_and_is_under_its_floor_has_one_alert():
    def level(week, today, name):
        return 0.3 if 12 <= week < 20 else fall(until=14)(week, today, name)

    weeks = run(level, floors={"high_risk": {"level": 0.5}})
    assert changes(weeks) == [(10, "high_risk", "firing"), (20, "high_risk", "resolved")]


def test_a_floor_for_a_class_that_does_not_exist_is_refused():
    with pytest.raises(InputError, match=r"'high-risk', but the classes are success, medium_risk"):
        run(fall(), floors={"high-risk": {"level": 0.5}})


def test_an_alert_whose_class_has_become_small_goes_on_and_ends_with_no_level():
    weeks = run(fall(until=16), small_from=14)
    fired, resolved = (alert for week in weeks for alert in week.alerts)
    [lasting] = weeks[13].firing
    assert (fired.facts["observed"], resolved.state) == (0.2, "resolved")
    assert (lasting.facts, resolved.facts) == (
        {"reason": "withheld_firing"},
        {"reason": "withheld"},
    )
    assert not any(character.isdigit() for character in lasting.message + resolved.message)
