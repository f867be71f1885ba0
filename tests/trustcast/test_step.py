import numpy as np
import pytest

from jobs.replay.run import replay
from tests.support.replaying import (
    NOW,
    assert_same,
    held,
    latest,
    plain,
    replayed,
    scored,
    simulated,
    years_of,
)
from trustcast.alerts import firing
from trustcast.step import realise, step
from trustcast.training.history import History
from trustcast.trust.indices import indices
from trustcast.trust.tally import Tally

END_OF_WEEK_5 = "2026-06-22"
PROBABILITIES = ["p_success", "p_medium_risk", "p_high_risk"]


def changed(change, which=lambda each: True):
    return [each | change(each) if which(each) else each for each in simulated()]


def is_mark_from(day):
    return lambda each: each["type"] == "mark" and each["time"] >= day


def run(events, week, earlier=(), **options):
    years = years_of(events, **options)
    return step(years[latest(events)], week, History(years), earlier, explain=True)


def test_predictions_beat_the_shares_of_the_classes_and_sharpen_over_the_year():
    rows = scored(plain())
    guessing = 1 - (rows.actual.value_counts(normalize=True) ** 2).sum()
    weekly = rows.groupby("week").brier.mean()
    assert weekly[10] < weekly[5] < 0.8 * guessing


def test_a_prediction_agrees_with_itself_and_with_the_points_already_earned():
    rows = scored(plain())
    np.testing.assert_allclose(rows[PROBABILITIES].sum(axis=1), 1)
    assert ("p_" + rows.predicted == rows[PROBABILITIES].idxmax(axis=1)).all()
    assert rows.grade.between(rows.grade_low, rows.grade_high).all()
    assert (rows.grade_low >= rows.earned - 1e-6).all()
    assert (rows.grade_high <= rows.earned + 20 * rows.open_share + 1e-6).all()
    assert set(rows.p_success[rows.earned > 12.001]) == {1}
    assert all(
        one in many.split("|") for one, many in zip(rows.predicted, rows.could_be, strict=True)
    )


def test_nothing_that_happens_after_a_week_changes_its_results():
    events = changed(lambda each: {"score": 20 - each["score"]}, is_mark_from(END_OF_WEEK_5))
    later = ("activity", "withdrawal", "submission")
    events = [e for e in events if e["type"] not in later or e["time"] < END_OF_WEEK_5]
    other = replayed(events, explain=True).weeks
    assert_same(other[:5], plain().weeks[:5])
    assert not other[5].predictions.equals(plain().weeks[5].predictions)


def test_a_weeks_new_marks_change_the_model_even_for_a_learner_who_got_none():
    before, one = plain().weeks[4], plain().weeks[4].predictions.learner[0]
    others = lambda each: is_mark_from("2026-06-15")(each) and each["learner"] != one  # noqa: E731
    after = run(changed(lambda each: {"score": each["score"] * 0.9}, others), 5, plain().weeks[:4])
    assert after.training.version != before.training.version
    assert after.training.recalibration["marking"] < before.training.recalibration["marking"]
    years = years_of(simulated())
    blind = step(years[latest(simulated())], 5, History(years), [])
    assert blind.training.recalibration == {"persistence": 0, "marking": 1}
    assert blind.predictions.grade[0] != before.predictions.grade[0]


def test_learners_who_finish_join_the_training_while_the_others_carry_on():
    learners = [week.training.learners for week in plain().weeks]
    assert learners[0] == learners[11] < learners[-1]


def test_recalibration_goes_back_and_pauses_while_an_alert_fires():
    weeks = replayed(
        changed(lambda e: {"score": e["score"] / 5}, is_mark_from(END_OF_WEEK_5))
    ).weeks
    first = next(week.week for week in weeks if week.alerts)
    assert firing(alert for week in weeks for alert in week.alerts)
    assert first <= 7
    for week in weeks[first:]:
        assert week.state.evidence == plain().weeks[first - 3].state.evidence


@pytest.mark.parametrize("model", ["projection", "forest", "two-step"])
def test_contributions_add_up_to_the_grade_of_the_model_served(model):
    week = run(simulated(), 7, model=model)
    rows, quality = week.predictions, week.state.quality
    np.testing.assert_allclose(rows.filter(like="why_").sum(axis=1), rows.grade, atol=1e-6, rtol=0)
    assert rows.why_marks.corr(rows.value_marks) > 0.6
    assert week.training.model == model
    assert np.sum(quality.confusion) == quality.learners > 20
    assert 0.5 < quality.accuracy < 1
    assert week.trust.expected_level.notna().all()


def test_the_forests_trust_is_the_projections_belief_in_the_forests_predictions():
    forest, projection = (run(simulated(), 7, model=name) for name in ("forest", "projection"))
    served, beliefs = (week.predictions[PROBABILITIES].to_numpy() for week in (forest, projection))
    np.testing.assert_allclose(
        forest.predictions.trust, beliefs[range(len(served)), served.argmax(1)]
    )
    np.testing.assert_allclose(forest.trust.level, indices(Tally.of(served, beliefs))["level"])


def test_a_learner_who_withdraws_leaves_the_list_but_counts_in_earlier_weeks():
    earlier = plain().weeks[:4]
    learner = earlier[0].predictions.learner[0]
    leaves = {"id": "w", "type": "withdrawal", "learner": learner, "time": "2026-06-16T09:00:00"}
    week = run([*simulated(), leaves | plain().year.name._asdict()], 5, earlier)
    assert learner not in set(week.predictions.learner)
    assert week.trust.n[0] == pytest.approx(len(earlier[0].predictions))
    assert week.memory["beliefs"].set_index("learner").q_high_risk[learner] == 1


@pytest.mark.parametrize("model", ["projection", "forest"])
def test_a_class_that_no_past_learner_reached_still_has_its_column(model):
    classes = {"top": 19.9, "good": 14, "fair": 10, "weak": 5, "none": 0}
    events = changed(lambda _: {"classes": classes}, lambda each: each["type"] == "course")
    probabilities = run(events, 7, model=model).predictions.filter(regex="^p_")
    assert list(probabilities) == [f"p_{name}" for name in classes]
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities.p_top.max() < 0.01 < probabilities.mean()[1:].min()


@pytest.mark.parametrize("model", ["projection", "forest"])
def test_a_week_with_nobody_to_predict_is_undefined_and_later_weeks_go_on(model):
    late = lambda each: each["type"] == "enrolment" and each["year"] == "2026"  # noqa: E731
    events = changed(lambda _: {"time": "2026-05-26T00:00:00"}, late)
    first = run(events, 1, model=model)
    second = run(events, 2, [first], model=model)
    assert first.predictions.empty
    assert first.trust.level.isna().all()
    assert second.trust.level.notna().tolist() == [False] * 5 + [True] * 5


def test_an_attribute_is_an_input_only_when_the_course_names_it():
    years = years_of(simulated())
    finals = [year.final() for year in years.values()]
    known = {
        who: f"{mean:.0f}" for f in finals for who, mean in zip(f.learners, f.average, strict=True)
    }
    events = changed(
        lambda each: {"attributes": {"before": known[each["learner"]]}},
        lambda each: each["type"] == "enrolment",
    )
    unnamed, named = run(events, 1), run(events, 1, inputs=("before",))
    assert unnamed.predictions.equals(plain().weeks[0].predictions)
    assert named.state.quality.grade_error < 0.6 * unnamed.state.quality.grade_error
    assert named.predictions.why_record.std() > 1


def outcomes(average):
    return [
        {"id": f"o-{who}", "type": "outcome", "learner": who, "average": average(float(mean))}
        | name._asdict()
        | {"time": f"{name.year}-09-01T00:00:00"}
        for name, year in years_of(simulated()).items()
        for who, mean in zip(year.learners, year.final().average, strict=True)
    ]


def test_outcomes_that_include_an_unseen_exam_leave_room_for_it():
    rng = np.random.default_rng(0)
    events = simulated() + outcomes(lambda mean: 0.6 * mean + 0.4 * rng.uniform(0, 20))
    rows = scored(replayed(events))
    assert held(rows[rows.week >= 11])[1] > 0.75


@pytest.mark.parametrize(
    "absent", [["activity"], ["assessment", "submission", "mark"], ["submission"]], ids="-".join
)
def test_a_school_that_lacks_a_feed_still_gets_predictions_worth_having(absent):
    events = [each for each in simulated() if each["type"] not in absent]
    events += outcomes(float) if "mark" in absent else []
    rows = scored(replay(years_of(events), latest(events), now=NOW)).query("week >= 6")
    assert rows.brier.mean() < 1 - (rows.actual.value_counts(normalize=True) ** 2).sum()


def test_weights_that_are_all_zero_are_equal():
    zero, equal = (
        run(changed(lambda _, w=weight: {"weight": w}, lambda each: "weight" in each), 6)
        for weight in (0, 1)
    )
    assert zero.predictions.equals(equal.predictions)


def test_a_year_goes_on_when_its_number_of_classes_changes():
    two = changed(lambda _: {"classes": {"pass": 10, "fail": 0}}, lambda e: e["type"] == "course")
    weeks = plain().weeks[:4]
    for week in (5, 6):
        weeks.append(run(two, week, weeks))
    assert set(weeks[-1].trust.week) == {5, 6}
    assert set(realise(years_of(two)[latest(two)], weeks).trust.week) == {5, 6}
