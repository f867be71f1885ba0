import html
import json
import re
from dataclasses import replace
from datetime import UTC, datetime

import pandas as pd
import pytest

from jobs.replay.run import replay
from jobs.simulator.years import school
from service.report import audit_report, year_report
from service.report.sections.verdict import turning_point
from tests.support import replaying
from tests.support.predictions import certain, simulated
from trustcast.course.options import CourseOptions
from trustcast.errors import InputError
from trustcast.results import Alert
from trustcast.state.in_memory import InMemoryYears
from trustcast.step import realise, step
from trustcast.training.history import History

NOW = datetime(2026, 6, 1, tzinfo=UTC)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def body(report):
    return report[report.index("<body>") : report.index("</main>")]


def prose(report):
    bare = re.sub(r"<script.*?</script>|<[^>]+>", " ", body(report))
    return " ".join(html.unescape(bare).split())


def chart(report, title):
    found = re.search(rf'aria-label="{title}[^"]*"><script[^>]*>(.*?)</script>', body(report))
    return {trace["name"]: trace for trace in json.loads(found[1])["data"]}


@pytest.fixture(scope="module")
def years():
    events = school(courses=1, learners=200, weeks=12, past_years=1, fault=None, now=NOW, week=40)
    return InMemoryYears(events, lambda _: CourseOptions())


@pytest.fixture(scope="module")
def run(years):
    return replay(years, max(years), now=NOW)


@pytest.fixture(scope="module")
def report(run):
    return year_report(run.year, run.weeks, run.realised)


def with_alerts(weeks, *alerts):
    return [replace(w, alerts=tuple(a for a in alerts if a.week == w.week)) for w in weeks]


def test_the_verdict_comes_first_and_the_nine_figures_follow(report):
    assert re.search(
        r'<section id="verdict">\s*<p class="verdict">\s*From week \d+ we found', report
    )
    before, _, appendix = prose(report).partition("Appendix: the paper’s")
    assert re.findall(r"Figure (\d)\.", appendix) == list("123456789")
    assert "About this report" in before and "trust index" not in before
    for words in ("came true", "Calibration", "Alerts", "idle for 7 days", "flip", "By gender"):
        assert words in prose(report)


def test_it_names_no_learner_and_shows_no_undefined_number(run, report):
    roster = run.year.roster().reset_index()
    assert not [
        x for x in roster[["learner", "name", "email"]].stack().dropna() if x in body(report)
    ]
    assert not re.search(r"\b(nan|NaN|inf)\b", body(report))


def test_the_charts_show_the_realised_and_the_live_figures(run, report):
    def levels(trust, view):
        rows = trust[(trust.view == view) & (trust.scope == "success")]
        return pytest.approx(rows.level.tolist()[:10], abs=1e-4)

    drawn = chart(report, "Trust level: success")
    assert drawn["Came true"]["y"][:10] == levels(run.realised.trust, "realised")
    assert drawn["Said live"]["y"][:10] == levels(pd.concat(w.trust for w in run.weeks), "live")


def test_the_idle_rule_flags_those_with_no_click_in_that_week(run, report):
    drawn = chart(report, "Learners at high risk flagged so far")["Idle for 7 days"]["y"]
    week = next(week for week, share in enumerate(drawn, 1) if share is not None)
    idle = set()
    for state in map(run.year.as_of_week, range(1, week + 1)):
        idle.update(state.learners[state.active & ~state.activity[:, -7:].any(axis=1)])
    predicted = pd.concat(week.predictions for week in run.weeks).learner
    ended = run.realised.outcomes.query("actual == 'high_risk'").learner
    share = ended[ended.isin(predicted)].isin(idle).mean()
    assert 0 < share < 1
    assert drawn[week - 1] == pytest.approx(share, abs=1e-4)


def test_a_group_of_three_has_too_few_learners(report):
    assert "group-1 too few learners" in prose(report)


def test_an_open_year_claims_only_estimates_and_doubts_them_during_an_alert(run):
    calm = prose(year_report(run.year, with_alerts(run.weeks[:8]), None))
    assert "still open, at week 8" in calm
    assert "In week 8 we probably found" in calm
    assert not re.search("Came true|doubtful|By gender|How early", calm)
    weeks = with_alerts(run.weeks[:8], Alert(7, "data_gap", "marks", "firing", "No marks came."))
    assert "the estimates are doubtful" in prose(year_report(run.year, weeks, None))


def test_the_first_week_of_an_open_year_has_a_report(run):
    assert "In week 1 " in prose(year_report(run.year, run.weeks[:1], None))


def test_a_holdout_and_borrowed_history_are_said_before_the_verdict(years, run):
    held = replay(years, max(years), holdout=0.3, now=NOW)
    text = prose(year_report(held.year, held.weeks, held.realised, 0.3))
    assert text.index("holdout experiment. The model learnt from 70%") < text.index("From week")
    weeks = [replace(w, training=replace(w.training, borrowed=("art",))) for w in run.weeks]
    assert "then the past of art" in prose(year_report(run.year, weeks, run.realised))


def test_the_timeline_runs_from_each_firing_to_its_resolution(run):
    weeks = with_alerts(
        run.weeks,
        Alert(3, "data_gap", "marks", "firing", "No <b>marks</b> came."),
        Alert(6, "data_gap", "marks", "resolved", "Marks are back."),
        Alert(9, "trust_drop", "success", "firing", "Trust fell."),
    )
    report = year_report(run.year, weeks, run.realised)
    bar = chart(report, "Weeks in which")["Data gap: marks"]
    assert (bar["base"], bar["x"]) == (2.5, [3])
    assert "resolved in week 6 No <b>marks</b> came." in prose(report)
    assert "Trust drop: success still firing" in prose(report)


def test_a_gap_that_was_never_resolved_casts_doubt_on_the_outcomes(run):
    weeks = with_alerts(run.weeks, Alert(3, "data_gap", "marks", "firing", "No marks came."))
    assert "may themselves be wrong" in prose(year_report(run.year, weeks, run.realised))


def test_a_year_in_which_nobody_was_predicted_says_so(run):
    weeks = [replace(week, predictions=week.predictions[:0]) for week in run.weeks]
    assert "too few learners to report on" in prose(year_report(run.year, weeks, run.realised))


def test_found_is_recall_and_right_flags_are_precision():
    frame = certain(
        predicted=["fail"] * 16 + ["pass"] * 4 + ["fail"] * 37 + ["pass"] * 43,
        actual=["fail"] * 20 + ["pass"] * 80,
    )
    assert (
        "The model found about 8 in 10 of the learners who ended in the class “fail”, "
        "and about 3 in 10 of those the model flagged did."
    ) in prose(audit_report(frame))


@pytest.mark.parametrize(
    ("shares", "week"),
    [
        ([0.9, 0.5, 0.8, 0.8, 0.9, 0.9, 0.9, 0.9], 3),
        ([0.5, 0.7, 0.7, 0.7, 0.7, 0.9, 0.9, 0.9], 2),
        ([0.9, 0.9, 0.9, 0.9, 0.9, 0.9, 0.3, 0.9], 4),
    ],
)
def test_the_verdicts_week_is_one_after_which_nothing_falls_back(shares, week):
    assert turning_point(pd.DataFrame({"found": shares, "right": 1.0}, range(1, 9))) == week


def test_figure_9_counts_right_predictions_and_wrong_ones_by_the_class_named():
    frame = simulated(100, 3)
    drawn, wrong = chart(audit_report(frame), "Figure 9"), frame[frame.predicted != frame.actual]
    assert drawn["Right: level 100%"]["y"] == (100 - wrong.groupby("week").size()).tolist()
    named = (wrong.predicted == "high_risk").groupby(wrong.week).sum()
    assert drawn["Wrongly high risk"]["y"] == named.tolist()


@pytest.mark.parametrize("m", [2, 5, 30])
@pytest.mark.parametrize("dropped", [[], ["actual"], ["week"], ["learner"]])
def test_an_audit_has_a_report_whatever_its_classes_and_columns(m, dropped):
    frame = simulated(150, 3, [f"c{j}" for j in range(m)]).drop(columns=dropped)
    text = prose(audit_report(frame))
    assert re.search("of the predictions (were|are probably) right", text)
    assert ("assumes calibrated" in text[:500]) == (dropped == ["actual"])
    assert ("flip?" in text) == (dropped in ([], ["actual"]))
    assert not re.search(r"\b(nan|None|pupil)\b", text)


def test_the_order_of_an_audits_columns_does_not_change_its_report():
    frame = simulated(100, 3)
    assert body(audit_report(frame[sorted(frame)])) == body(audit_report(frame))


def test_a_class_that_is_too_small_is_not_judged():
    frame = certain(predicted=["fail"] * 3 + ["pass"] * 40, actual=["fail"] * 3 + ["pass"] * 40)
    assert "too few learners in the class “fail”" in prose(audit_report(frame))
    assert "too few learners to report on" in prose(audit_report(frame[:9]))


def test_an_attribute_that_identifies_learners_is_not_printed():
    frame = simulated(50, 2).assign(contact=lambda f: f.learner + "@school.example")
    report = audit_report(frame, by=["contact"])
    assert "50 small sets too few learners" in prose(report)
    assert "pupil" not in body(report)


@pytest.mark.parametrize("dropped", [[], ["learner"]])
def test_three_learners_are_too_few_however_many_weeks_they_have(dropped):
    frame = simulated(43, 8).assign(group=(["a"] * 20 + ["b"] * 20 + ["trio"] * 3) * 8)
    assert "trio too few learners" in prose(audit_report(frame.drop(columns=dropped)))


@pytest.mark.parametrize("asked", [{"at_risk": "lost"}, {"by": ["lost"]}])
def test_a_class_or_a_column_that_is_not_there_is_refused(asked):
    with pytest.raises(InputError, match="lost"):
        audit_report(simulated(20, 1), **asked)


def test_on_a_phone_it_draws_offline_and_users_text_stays_text(browser, tmp_path):
    markup = "</script><img src=x><a href='x'>link</a>"
    frame = simulated(100, 3, ("pass", markup)).assign(group=[markup, "b"] * 150)
    path = tmp_path / "report.html"
    path.write_text(audit_report(frame, markup, at_risk=markup), "utf-8")
    page, noise = browser.new_page(viewport={"width": 375, "height": 700}, offline=True), []
    for event in ("console", "pageerror", "request"):
        page.on(event, lambda what: noise.append(what))
    page.goto(path.as_uri())
    page.locator(".chart:not([data-drawn])").last.wait_for(state="detached", timeout=120_000)
    assert [each.url for each in noise] == [path.as_uri()]
    assert page.locator(".chart[data-drawn]").count() >= 15
    assert page.locator("img, .chart a").count() == 0
    assert markup in page.locator(".legendtext").all_text_contents()
    assert page.evaluate("document.documentElement.scrollWidth") == 375


@pytest.mark.parametrize("classes", [{"pass": 10, "fail": 0}, {"green": 12, "amber": 8, "red": 0}])
def test_weeks_from_before_the_classes_changed_are_left_out_with_a_notice(classes, report):
    events = [
        each | {"classes": classes} if each["type"] == "course" else each
        for each in replaying.simulated()
    ]
    years, weeks = replaying.years_of(events), replaying.plain().weeks[:4]
    year = years[replaying.latest(events)]
    for week in (5, 6):
        weeks.append(step(year, week, History(years), weeks))
    notice = "classes changed during the year"
    for realised in (None, realise(year, weeks)):
        changed = year_report(year, weeks, realised)
        assert notice in prose(changed)
        assert f"“{list(classes)[-1]}”" in prose(changed)
    assert notice not in prose(report)
