import numpy as np
import pytest

from service.replay import files
from tests.support.replaying import latest, plain, replayed, scored, simulated, years_of
from trustcast.features.groups import FEATURE_GROUPS
from trustcast.results.risks import RISKS


def test_not_passing_is_calibrated_and_beats_the_worst_class_as_a_guide_to_the_result():
    rows = scored(plain())
    assert rows.risk_not_pass.mean() == pytest.approx(rows.not_pass.mean(), abs=0.07)
    ours, by_class = (
        ((rows[c] - rows.not_pass) ** 2).mean() for c in ("risk_not_pass", "p_high_risk")
    )
    assert ours < by_class < rows.not_pass.var()


@pytest.mark.parametrize("risk", RISKS)
def test_a_risks_reasons_add_up_to_it(risk):
    rows = scored(plain())
    reasons = rows[[f"reason_{risk}_{topic}" for topic in ("base", *FEATURE_GROUPS)]]
    np.testing.assert_allclose(reasons.sum(axis=1), rows[f"risk_{risk}"], atol=1e-9)


def test_missing_work_is_a_reason_for_not_passing():
    rows = scored(plain())
    assert (rows.reason_not_pass_handed_in[rows.value_handed_in > 0.5] > 0).mean() > 0.9


def test_a_course_whose_past_states_no_results_goes_by_the_pass_mark_and_says_so():
    done = replayed([each for each in simulated() if each["type"] != "outcome"])
    assert not done.weeks[5].risks.by_result.any() and not done.realised.risks.by_result.any()
    assert plain().weeks[5].risks.by_result.all() and plain().realised.risks.by_result.all()
    rows = scored(done)
    assert (rows.not_pass == ((rows.actual == "high_risk") | rows.left.notna())).all()
    assert rows.risk_not_pass.mean() == pytest.approx(rows.not_pass.mean(), abs=0.07)


@pytest.mark.parametrize("past", [0, 30])
def test_a_school_where_few_fail_is_not_told_that_half_will_and_its_counts_hold(past):
    done = replayed(
        [
            each
            for each in simulated(advantage=1.5, learners=300)
            if each["year"] == "2026" or (past and int(each.get("learner", "0")[-4:]) <= past)
        ]
    )
    rows, table = scored(done), files.risks(done).set_index(["scope", "view", "week"]).sort_index()
    expected = rows.groupby("week").risk_not_pass.mean()
    assert rows.not_pass.mean() < 0.05
    assert expected.max() < 0.35 and expected.loc[4:].max() < 0.15
    for risk in RISKS:
        live, realised = table.loc[risk, "live"], table.loc[risk, "realised"]
        assert realised.n.between(live.n_low, live.n_high).mean() >= 0.85
    assert not [alert for week in done.weeks for alert in week.alerts if alert.kind == "leavers"]


def test_with_no_history_the_count_leaves_room_for_an_exam_to_the_last_week():
    events = [e for e in simulated(learners=120, past_years=0) if e["type"] != "outcome"]
    name = latest(events)
    final = years_of(events)[name].final()
    exam = final.average - 6 + np.random.default_rng(0).normal(0, 4, 120)
    passed = (final.average + exam >= 16) & np.isnan(final.left)
    outcome = {"type": "outcome", "time": "2026-12-15T00:00:00"} | name._asdict()
    events += [
        outcome | {"id": f"o-{who}", "learner": who, "result": "pass" if passes else "fail"}
        for who, passes in zip(final.learners, passed, strict=True)
    ]
    table = files.risks(replayed(events)).set_index(["scope", "view", "week"]).sort_index()
    live, realised = (table.loc["not_pass", view].loc[:12] for view in ("live", "realised"))
    assert realised.n[12] > 1.5 * live.n[12]
    assert realised.n.between(live.n_low, live.n_high).all()


def test_with_no_history_a_class_that_is_mostly_under_the_pass_mark_is_expected_not_to_pass():
    events = [
        each | {"score": each["score"] / 2} if each["type"] == "mark" else each
        for each in simulated(learners=120, past_years=0)
        if each["type"] != "outcome"
    ]
    rows = scored(replayed(events)).query("week >= 8")
    assert rows.not_pass.mean() > 0.6
    assert rows.risk_not_pass.mean() == pytest.approx(rows.not_pass.mean(), abs=0.07)
    assert (rows.risk_not_pass > rows.p_high_risk - 0.02).all()
