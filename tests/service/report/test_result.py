import html
import re
from dataclasses import replace

import pytest

from service.presentation import wording
from service.report import year_report
from tests.support.replaying import replayed, scored, simulated
from trustcast.results.risks import RISK_COLUMNS, no_risks

EXAM = "An exam, or some other part of the result, is not in the data."
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def done():
    return replayed(simulated(learners=400))


def section(done, name):
    report = year_report(done.year, done.weeks, done.realised)
    found = re.search(rf'<section id="{name}">(.*?)</section>', report, re.S)
    bare = re.sub(r"<script.*?</script>|<[^>]+>", " ", found[1] if found else "")
    return " ".join(html.unescape(bare).split())


def test_the_verdict_is_about_the_official_result_and_says_that_an_exam_is_missing(done):
    verdict = section(done, "verdict")
    week = int(re.match(r"From week (\d+) we found", verdict)[1])
    failed = scored(done).query(f"not_pass and week >= {week}")
    judged = done.realised.risks.query("scope == 'not_pass' and n >= 10 and flagged >= 10").week
    found = (failed.risk_not_pass >= 0.5).groupby(failed.week).mean().reindex(judged).min()
    assert f"we found {wording.in_ten(found)} of the learners who did not pass" in verdict
    assert EXAM in verdict


def test_results_that_follow_from_the_marks_raise_no_doubt_about_an_exam():
    events = [each for each in simulated() if each["type"] != "outcome"]
    unstated = replayed(events)
    verdict = section(unstated, "verdict")
    assert "no official results are on record" in verdict
    week = int(re.search(r"were flagged in week (\d+) and after", verdict)[1])
    judged = unstated.realised.risks.query("scope == 'not_pass' and n >= 10 and flagged >= 10")
    found = wording.in_ten(judged.accuracy[judged.week >= week].min())
    assert f"under the pass mark or withdrew, {found} were flagged" in verdict
    implied = unstated.realised.outcomes.set_index("learner").result
    stated = (each for each in simulated() if each["type"] == "outcome")
    events += [e | {"result": implied.get(e["learner"], e["result"])} for e in stated]
    verdict = section(replayed(events), "verdict")
    assert "by the official result" in verdict and EXAM not in verdict


def test_the_counts_and_the_fairness_tables_cover_both_risks(done):
    assert re.search(r"held the number who did not pass in \d+ of \d+", section(done, "risks"))
    fairness = section(done, "fairness")
    assert "Did not pass, missed Left within four weeks, missed" in fairness
    women = scored(done).query("not_pass")
    women = women[women.learner.map(done.year.attributes().gender) == "F"]
    missed = wording.percent((women.risk_not_pass < 0.5).mean())
    assert f"Left within four weeks, missed F {missed}" in fairness


def test_the_risks_fairness_tables_cover_those_whom_a_served_model_missed():
    events = simulated(own_model=True)
    ours = replayed(events)
    gender = ours.year.attributes().gender
    sent = [e for e in events if e["type"] != "prediction" or gender[e["learner"]] != "F"]
    table = r"By gender .*?(Did not pass, missed .*?)(?= By |$)"
    expected, found = (
        re.search(table, section(each, "fairness"))[1]
        for each in (ours, replayed(sent, model="in-house"))
    )
    assert re.search(r" F \d+%", found) and found == expected


def test_a_year_that_was_run_before_there_were_risks_keeps_its_report(done):
    weeks = [
        replace(week, risks=no_risks(), predictions=week.predictions.drop(columns=[*RISK_COLUMNS]))
        for week in done.weeks
    ]
    old = replace(done, weeks=weeks, realised=replace(done.realised, risks=no_risks()))
    assert "at high risk" in section(old, "verdict") and not section(old, "risks")
