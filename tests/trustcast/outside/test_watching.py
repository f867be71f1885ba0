"""A simulated school's own model, served and watched, through the weekly step."""

from datetime import date
from functools import cache

import pandas as pd
import pytest

from tests.support.replaying import assert_same, plain, replayed, simulated
from trustcast.alerts.wording import words
from trustcast.errors import InputError
from trustcast.outside.ranking import ranking
from trustcast.results.risks import standing

MODEL = "in-house"


@cache
def run(fault=None, **options):
    return replayed(simulated(own_model=True, fault=fault, fault_week=6), explain=True, **options)


def week_of(event):
    return (date.fromisoformat(event["time"][:10]) - plain().year.calendar.start).days // 7 + 1


def changed(change):
    """The school's events, with each prediction replaced by what `change` gives, if anything."""
    events = simulated(own_model=True)
    return list(filter(None, (change(e) if e["type"] == "prediction" else e for e in events)))


def ranked(done):
    return ranking({week.week: week.models for week in done.weeks}, done.realised.model_trust)


def changes(done, model=MODEL):
    runs = (week.models[model] for week in done.weeks if model in week.models)
    alerts = [alert for each in runs for alert in each.alerts]
    for alert in alerts:
        assert model in words(alert, "fr").title
    return [(alert.week, alert.kind, alert.facts["reason"]) for alert in alerts]


def test_a_model_that_starts_sending_is_watched_and_changes_nothing_else():
    done = run("bad_join")
    assert_same(done.weeks, plain().weeks)
    assert {name: each.served for name, each in done.weeks[0].models.items()} == {
        "projection": True,
        MODEL: False,
    }
    assert changes(done) == [(7, "trust_drop", "model_drop")]


def test_a_model_that_is_not_in_the_watch_list_is_left_alone():
    assert not any(week.models for week in run(watch=()).weeks)


def test_a_served_model_gives_its_probabilities_as_it_sent_them():
    done = run(model=MODEL)
    events = [e for e in simulated(own_model=True) if e["type"] == "prediction" and week_of(e) == 5]
    sent = {event["learner"]: event["probabilities"] for event in events}
    shown = done.weeks[4].predictions.set_index("learner").filter(like="p_")
    shown = shown.rename(columns=lambda name: name.removeprefix("p_")).to_dict("index")
    assert len(shown) > 100
    assert shown == {learner: sent[learner] for learner in shown}
    assert [alert for week in done.weeks for alert in week.alerts] == []
    assert done.weeks[4].state.quality.learners == 0


def test_the_risks_are_the_same_whomever_a_served_model_misses():
    events = changed(lambda e: None if week_of(e) == 4 or int(e["learner"][-1]) < 3 else e)

    def risks(done):
        return standing([*(week.risks for week in done.weeks), done.realised.risks])

    pd.testing.assert_frame_equal(risks(replayed(events, model=MODEL)), risks(plain()))


def test_a_model_has_the_same_figures_whether_it_is_served_or_watched():
    served, watched = run(model=MODEL), run()
    for one, other in zip(
        [*served.weeks, served.realised], [*watched.weeks, watched.realised], strict=True
    ):
        rows = other.model_trust.query("model == @MODEL").drop(columns="model")
        pd.testing.assert_frame_equal(rows.reset_index(drop=True), one.trust[rows.columns])


def test_a_bad_join_fires_in_its_first_week_and_never_reaches_our_beliefs():
    broken, sound = run("bad_join", model=MODEL), run(model=MODEL)
    alerts = [(a.week, a.kind, a.scope, a.state) for week in broken.weeks for a in week.alerts]
    assert alerts == [(7, "trust_drop", "overall", "firing")]
    for one, other in zip(broken.weeks, sound.weeks, strict=True):
        pd.testing.assert_frame_equal(
            one.memory["beliefs"], other.memory["beliefs"], check_exact=True
        )
    live, real = (
        each.trust.query("week == 7 and scope == 'overall'").accuracy.item()
        for each in (broken.weeks[6], broken.realised)
    )
    assert live == pytest.approx(real, abs=0.07)


def test_predictions_that_stop_are_a_gap_and_none_is_made_up():
    done = run("lost_predictions", model=MODEL)
    alerts = [(a.week, a.kind, a.scope) for week in done.weeks for a in week.alerts]
    assert alerts == [(7, "data_gap", "predictions")]
    assert [len(week.predictions) for week in done.weeks[6:]] == [0] * (len(done.weeks) - 6)


OTHER = {"good": 0.5, "bad": 0.5}
GAPS = {
    "learners_missed": lambda event: None if int(event["learner"][-2:]) % 4 == 0 else event,
    "unknown_learners": lambda event: event | {"learner": event["learner"].upper()},
    "wrong_classes": lambda event: (
        event | {"probabilities": OTHER} if event["learner"].endswith("0001") else event
    ),
}


@pytest.mark.parametrize("reason", GAPS)
def test_a_gap_says_what_is_wrong_and_resolves_when_that_is_mended(reason):
    done = replayed(changed(lambda e: GAPS[reason](e) if week_of(e) in (3, 4) else e))
    assert changes(done) == [(3, "data_gap", reason), (5, "data_gap", "predictions_resumed")]


def standing_still(weeks):
    """In those weeks, each learner's prediction is that of the week before."""
    last = {}

    def change(event):
        if week_of(event) not in weeks or event["learner"] not in last:
            last[event["learner"]] = event["probabilities"]
        return event | {"probabilities": last[event["learner"]]}

    return replayed(changed(change))


def test_a_model_that_sends_old_predictions_again_is_a_gap_from_the_second_time():
    assert changes(standing_still({5, 6, 7})) == [
        (6, "data_gap", "predictions_repeated"),
        (8, "data_gap", "predictions_resumed"),
    ]


def test_a_model_that_has_always_changed_only_now_and_then_is_no_gap():
    assert changes(standing_still({2, 6, 7})) == []


def test_a_watched_model_owes_nothing_before_its_first_week():
    done = replayed(changed(lambda event: event if week_of(event) > 4 else None))
    assert ([bool(week.models) for week in done.weeks[3:5]], changes(done)) == ([False, True], [])


def test_a_model_that_knows_the_outcome_raises_nothing_and_ranks_first_only_once_realised():
    actual = plain().realised.outcomes.set_index("learner").actual
    done = replayed(
        changed(lambda e: e | {"probabilities": {actual[e["learner"]]: 1}}), model=MODEL
    )
    assert [alert for week in done.weeks for alert in week.alerts] == []
    live = done.weeks[1].model_trust.query("view == 'live' and scope == 'overall'")
    assert live.set_index("model").accuracy.idxmax() == "projection"
    best, ours = ranked(done)
    assert (best.model, best.accuracy, ours.model) == (MODEL, 1, "projection")


def test_a_two_class_model_is_judged_against_not_passing():
    failed = plain().realised.outcomes.set_index("learner").not_pass

    def two_classes(event):
        risk = 0.9 if failed[event["learner"]] else 0.2
        return event | {"probabilities": {"Fail": risk, "Pass": 1 - risk}}

    done = replayed(changed(two_classes))
    assert (done.weeks[5].models[MODEL].truth, changes(done)) == ("not_pass", [])
    rows = done.realised.model_trust.query("model == @MODEL and week == 6").set_index("scope")
    assert rows.loc["not_pass", ["accuracy", "level"]].tolist() == pytest.approx([1, 0.9])
    assert ranked(done) == []


def test_a_model_that_has_sent_nothing_cannot_be_served():
    with pytest.raises(InputError, match=r"model 'inhouse'\. The models are .*in-house"):
        run(model="inhouse")
