"""Courses with little or no history, in simulated schools."""

import json

import numpy as np
import pytest

from benchmarks import quality
from jobs import starter as fitting
from jobs.replay.run import replay
from service.replay import summary
from tests.support.events import click, event, plan
from tests.support.replaying import held, replayed, scored, simulated, years_of
from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.models import starter

THIS = YearId("physics", "2026")


def with_past_of(past, **how):
    """This year's events, and those of the first few learners of last year."""
    return [
        each
        for each in simulated(**how)
        if each["year"] == "2026" or (past and int(each.get("learner", "0")[-4:]) <= past)
    ]


def test_with_no_history_the_starter_predicts_well_and_says_so():
    done = replayed(with_past_of(0))
    rows = scored(done)
    assert [week.week for week in done.weeks] == list(range(1, done.year.weeks + 1))
    assert rows.brier.mean() < 0.65 * (1 - (rows.actual.value_counts(normalize=True) ** 2).sum())
    assert min(held(rows)) > 0.85
    assert "Its predictions rest on the starter model." in summary.lines(done)


@pytest.mark.parametrize("past", [0, 30])
def test_a_school_where_few_fail_is_not_told_that_half_will_and_its_intervals_hold(past):
    done = replayed(with_past_of(past, advantage=1.5, learners=300))
    rows = scored(done)
    expected = rows.groupby("week").p_high_risk.mean()
    assert (rows.actual == "high_risk").mean() < 0.05
    assert expected.max() < 0.3 and expected.loc[4:10].max() < 0.12
    assert (rows.predicted == "high_risk").groupby(rows.week).mean().loc[2:10].max() < 0.06
    assert quality.trust(done, done.realised)["coverage"] >= 0.8
    assert min(held(rows)) > 0.85


def test_one_more_past_learner_never_changes_the_predictions_much():
    def first_week(learners):
        years = years_of(with_past_of(learners, courses=2))
        return replay(years, THIS, now=years[THIS].due_at(1)).weeks[0]

    shares = []
    for learners in (0, 9, 99):
        fewer, more = first_week(learners), first_week(learners + 1)
        assert (more.predictions.p_success - fewer.predictions.p_success).abs().mean() < 0.05
        shares += [week.training.starter_share for week in (fewer, more)]
    assert shares[0] == 1 and np.abs(np.diff(shares)[::2]).max() < 0.1


@pytest.mark.parametrize("seed", range(12))
def test_nobody_with_nothing_handed_in_and_weeks_of_absence_is_a_likely_success(seed):
    rng = np.random.default_rng(seed)
    past, model = (0, 3, 12, 40)[seed % 4], ("projection", "forest", "two-step")[seed % 3]
    events = with_past_of(past, learners=40, advantage=int(rng.choice([0, 4])))
    if rng.random() < 0.5:  # a history in which absence did no harm
        events = [e for e in events if (e["type"], e["year"]) != ("activity", "2025")]
    if rng.random() < 0.5:  # so that no work is ever overdue
        events = [e | {"due_day": 84} if e["type"] == "assessment" else e for e in events]
    gone = {f"sim-physics-2026-{number:04}" for number in range(1, 6)}
    start = years_of(events)[THIS].calendar.instant(int(rng.integers(15))).isoformat()
    events = [
        each
        for each in events
        if each.get("learner") not in gone
        or each["type"] == "enrolment"
        or (each["type"] == "activity" and each["time"] < start)
    ]
    years = years_of(events, model=model)
    for week in replay(years, THIS, now=years[THIS].due_at(7)).weeks[4:]:
        rows = week.predictions[week.predictions.learner.isin(gone)]
        assert len(rows) == 5
        assert (rows.predicted != "success").all() and rows.p_success.max() < 0.5


@pytest.mark.parametrize("model", ["forest", "two-step"])
def test_a_model_that_needs_a_past_serves_the_projection_without_one_and_says_so(model):
    events = with_past_of(0, learners=8)
    done, projection = replayed(events, model=model), replayed(events)
    assert scored(done).equals(scored(projection))
    assert {week.training.model for week in done.weeks} == {"projection"}
    assert any(f"The {model} model needs 10 past learners" in line for line in summary.lines(done))


@pytest.mark.parametrize(
    ("how", "absent", "course", "options"),
    [
        ({"learners": 1}, (), {}, {}),
        ({"weeks": 2}, (), {}, {}),
        ({}, ("activity",), {}, {}),
        ({}, ("submission", "withdrawal"), {"scale": 100, "classes": {"ok": 50, "no": 0}}, {}),
        ({}, (), {}, {"inputs": ("age", "unheard_of")}),
    ],
)
@pytest.mark.parametrize("past", [0, 1])
def test_it_works_in_a_course_of_any_shape(how, absent, course, options, past):
    events = simulated(**{"learners": 12, "past_years": past} | how)
    events = [e | course if e["type"] == "course" else e for e in events if e["type"] not in absent]
    done = replayed(events, explain=True, **options)
    rows, scale = scored(done), done.year.grading.scale
    np.testing.assert_allclose(rows.filter(regex="^p_").sum(axis=1), 1)
    np.testing.assert_allclose(rows.filter(regex="^why_").sum(axis=1), rows.grade, atol=1e-6)
    assert (rows.grade - rows.average).abs().mean() < 0.2 * scale


def test_a_lone_learner_who_has_stopped_coming_is_at_high_risk():
    events = [*plan()[:3], event("enrolment", learner="ada"), *map(click, range(5))]
    years = years_of(events)
    (name,) = years
    weeks = replay(years, name, now=years[name].due_at(5)).weeks
    assert weeks[-1].predictions.predicted.tolist() == ["high_risk"]


def test_the_script_leaves_a_course_out_and_a_run_can_use_its_weights(tmp_path):
    events = [
        e | {"year": "2013J"} for e in simulated(courses=2, learners=60) if e["year"] == "2025"
    ]
    path = tmp_path / "starter.json"
    fitting.fit(years_of(events), path, without=["physics"], variants=4)
    assert json.loads(path.read_text())["years"] == ["history 2013J"]
    cold = with_past_of(0, learners=30)
    shipped, other = (replayed(cold, starter=each).weeks[3] for each in (None, path))
    assert other.training.version != shipped.training.version
    assert 0.6 < other.predictions.grade.corr(shipped.predictions.grade) < 1
    with pytest.raises(InputError, match="no course art"):
        fitting.fit(years_of(events), path, without=["art"])


def test_the_shipped_weights_are_credited_and_have_not_seen_the_last_year():
    document = json.loads(starter.SHIPPED.read_text())
    assert "CC BY 4.0" in document["credit"]
    assert max(name.split()[1] for name in document["years"]) < fitting.TEST_YEAR


@pytest.mark.parametrize("change", [{"features": ["other"]}, {"parts": {}}, {"years": 1}])
def test_a_file_that_is_no_starter_is_refused_by_name(tmp_path, change):
    path = tmp_path / "wrong.json"
    path.write_text(json.dumps(json.loads(starter.SHIPPED.read_text()) | change))
    with pytest.raises(InputError, match=r"wrong\.json"):
        replayed(with_past_of(0, learners=5), starter=path)
