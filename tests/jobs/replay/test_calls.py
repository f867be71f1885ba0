import re

import numpy as np
import pandas as pd
import pytest

from jobs.replay.run import replay
from service.replay import files
from tests.support.call_school import PHYSICS, CallSchool
from tests.support.replaying import NOW, latest, simulated, years_of
from trustcast.state.snapshot import LEAD
from trustcast.store.events.loading import StoredYears


def replayed(school_events, calls, now=NOW):
    return replay(years_of(school_events), latest(school_events), calls=calls, now=now)


def calls_section(done, folder):
    files.write(done, folder)
    report = (folder / "report.html").read_text("utf-8")
    section = report[report.index("<h2>Calls:") :].partition("</section>")[0]
    return " ".join(re.sub(r"<[^>]*>", " ", section).split())


@pytest.fixture(scope="module")
def done():
    return replayed(simulated(), 6)


def test_calls_keep_to_the_capacity_the_rest_and_those_who_have_visited_lately(done):
    for calls in (done.calls.calls, done.calls.by_rule):
        assert calls.groupby("week").size().max() == 6
        assert not (calls.groupby("learner").week.diff() <= 6).any()
        for week, called in calls.groupby("week"):
            snapshot = done.year.as_of_week(week)
            term = ~done.year.calendar.on_break(np.arange(-LEAD, 7.0 * week))
            visits = snapshot.activity[:, np.flatnonzero(term)[-21] :]
            visited = snapshot.learners[visits.any(axis=1)]
            assert called.learner.isin(visited).all()


def test_a_reason_is_true_of_the_week_in_which_it_was_given(done):
    checked = set()
    for week, calls in done.calls.calls.groupby("week"):
        snapshot = done.year.as_of_week(week)
        for row, reason in zip(
            pd.Index(snapshot.learners).get_indexer(calls.learner), calls.reason, strict=True
        ):
            if found := re.search(r"none for (\d+) days", reason):
                checked.add("idle")
                assert not snapshot.activity[row, -int(found[1]) :].any()
            if found := re.search(r"([\d.]+) out of 20", reason):
                checked.add("marks")
                marks = pd.Series(20 * snapshot.mark[row])
                assert marks.min() - 0.05 <= float(found[1]) <= marks.max() + 0.05
    assert checked == {"idle", "marks"}


def test_the_report_scores_the_file_beside_the_rule_and_by_group(done, tmp_path):
    section = calls_section(done, tmp_path)
    calls, predictions = (pd.read_csv(tmp_path / f"{x}.csv") for x in ("calls", "predictions"))
    assert ",".join(calls) == "course,year,week,rank,learner,reason"
    needed = (calls.merge(predictions).actual_result != "pass").mean()
    assert f"This list {len(calls)} {calls.learner.nunique()} {needed:.0%}" in section
    assert "Idle for 7 days" in section
    assert "By group Learners Missed Needless This list Idle for 7 days This list" in section
    assert "sim-physics" not in section


def test_a_report_has_no_rule_without_activity_and_no_figure_on_a_few_calls(tmp_path):
    no_clicks = [each for each in simulated(weeks=6) if each["type"] != "activity"]
    section = calls_section(replayed(no_clicks, 5), tmp_path)
    assert "This list" in section and "dle for 7 days" not in section
    few = calls_section(replayed(no_clicks, 1), tmp_path)
    assert "too few learners" in few and "%" not in few


def test_a_replay_calls_whom_the_service_listed_when_every_call_was_answered(tmp_path, monkeypatch):
    school, listed = CallSchool(f"sqlite:///{tmp_path}/calls.db", monkeypatch).add_course(), []
    school.set_capacity("physics", 4)
    for week in range(1, 5):
        for entry in school.run(week).entries():
            listed.append((week, entry.who.learner))
            school.record(entry, "contacted")
    with school.store.read() as db:
        again = replay(StoredYears(db, school.context.settings.options), PHYSICS, calls=4)
    assert list(zip(again.calls.calls.week, again.calls.calls.learner, strict=True)) == listed
    assert "We expect" in calls_section(again, tmp_path)
