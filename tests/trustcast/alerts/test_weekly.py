"""Alerts through the real weekly step."""

from copy import copy
from dataclasses import replace
from datetime import timedelta
from functools import cache

import numpy as np
import pyarrow as pa
import pytest

from jobs.notifications import digest
from jobs.notifications.notify import MailConfig, notify
from jobs.replay.run import replay
from jobs.simulator.years import school
from tests.support.alerting import NOW, years
from trustcast.alerts import doubtful_weeks, firing, newsworthy, review, unresolved_gaps
from trustcast.course.options import CourseOptions
from trustcast.events import export
from trustcast.events.check import check
from trustcast.state.in_memory import InMemoryYears
from trustcast.step import realise, step
from trustcast.store import tables
from trustcast.store.runs import results
from trustcast.training.history import History


@cache
def replayed(fault=None):
    some = years(fault)
    return replay({year.name: year for year in some}, some[-1].name, now=NOW).weeks


def alerts(weeks):
    return [alert for week in weeks for alert in week.alerts]


def test_the_demo_school_has_a_drop_in_its_faulty_course_and_no_alert_in_the_others():
    demo = InMemoryYears(school(now=NOW))
    kinds = {
        name.course: {alert.kind for alert in firing(alerts(replay(demo, name, now=NOW).weeks))}
        for name in demo
        if name.year == "2026"
    }
    assert kinds == {"physics": {"trust_drop", "data_gap"}, "history": set(), "mathematics": set()}


def test_a_healthy_year_has_no_alert():
    assert alerts(replayed()) == []


@pytest.mark.parametrize("fault", ["wrong_scale", "lost_submissions", "harder_paper"])
def test_a_lasting_fault_drops_trust_once_and_names_no_learner(fault):
    changes = alerts(replayed(fault))
    assert firing(changes) == changes
    assert 12 < min(alert.week for alert in changes if alert.kind == "trust_drop") <= 19
    assert "sim-" not in repr(changes)


def test_the_right_marks_sent_again_resolve_every_alert_in_one_run():
    settings = {"courses": 1, "learners": 300, "past_years": 1, "week": 60, "now": NOW}
    sound = years()[1]
    sent = f"{sound.calendar.start + timedelta(weeks=21, days=-1)}T23:59:30"
    tables = [table for b in school(fault=None, **settings) for table in export.tables(b)]
    marks = pa.concat_tables(t for t in tables if "score" in t.column_names).to_pandas()
    marks = marks[(marks.year == sound.name.year) & (marks.time < sent)]
    again = marks.assign(id="again-" + marks.id, time=sent)
    faulty = school(fault="wrong_scale", **settings)
    mended = InMemoryYears([*faulty, check(pa.Table.from_pandas(again), str)])

    weeks = replay(mended, sound.name, now=sound.due_at(21)).weeks

    assert any(alert.kind == "trust_drop" for alert in firing(alerts(weeks[:-1])))
    assert firing(alerts(weeks)) == []
    assert newsworthy(weeks[-1].alerts)


def test_a_marks_alert_names_the_tests_that_are_faulty_now_and_is_not_started_again():
    past, year = years()

    def seen(week):
        """Four tests are on the wrong scale, and the first is put right in week 24."""
        now = year.as_of_week(week)
        faulty = ["test-03"] * (week < 24) + ["test-04", "test-05", "test-06"]
        return replace(now, mark=now.mark * np.where(np.isin(now.assessments, faulty), 0.2, 1))

    weeks, finished = [], [past.final()]
    for result in replayed()[:24]:
        weeks.append(review(result, seen(result.week), weeks, finished, year.options))

    [started] = [alert for alert in alerts(weeks) if alert.scope == "marks"]
    before, after = ({a.scope: a for a in week.firing}["marks"] for week in weeks[-2:])
    assert "for Test 3 average" in started.message
    assert "for Test 3, Test 4, Test 5, Test 6 average" in before.message
    assert "for Test 4, Test 5, Test 6 average" in after.message
    assert (after.week, after.since_week) == (started.week, started.since_week)
    assert after.facts["observed"] == pytest.approx(np.nanmean(seen(24).mark[:, 3:6]), abs=0.005)


def test_closing_a_year_ends_its_alerts_once_and_its_gap_stays_known(store):
    year, weeks = years("wrong_scale")[1], replayed("wrong_scale")
    with store.write() as db:
        for week in weeks:
            results.publish(db, year.name, week, NOW, 1, "service")
        for _ in range(2):
            results.publish_realised(db, year.name, realise(year, weeks), 1)
        stored = results.alerts(db, year.name)
    assert firing(stored) == []
    assert len(stored) == 2 * len(alerts(weeks))
    [gap] = unresolved_gaps(stored)
    assert doubtful_weeks(stored, year.weeks) == set(range(gap.since_week, year.weeks + 1))


def test_the_mail_after_a_catch_up_describes_what_is_wrong_in_its_last_week(store):
    year, weeks = years("wrong_scale")[1], replayed("wrong_scale")[:20]
    with store.write() as db:
        for week in weeks:
            results.publish(db, year.name, week, NOW, 1, "service")
        notify(db, year.name, 20, CourseOptions(recipients=["a@school.example"]), MailConfig())
    digest.release(store, MailConfig())
    with store.read() as db:
        [mail] = db.execute(tables.outbox.select()).all()
    assert "Test 4, Test 5" in mail.text


def test_renaming_the_classes_ends_the_drops_of_the_old_ones():
    past, year = years("wrong_scale")
    weeks, renamed = replayed("wrong_scale")[:18], copy(year)
    renamed.grading = replace(year.grading, classes=("green", "amber", "red"))
    renamed.course = replace(year.course, grading=renamed.grading)
    history = History({past.name: past, year.name: renamed})
    weeks.append(step(renamed, 19, history, weeks))
    assert "classes have changed" in weeks[-1].alerts[0].message
    assert [alert.scope for alert in firing(alerts(weeks))] == ["marks"]


def test_alerts_carry_on_from_weeks_read_back_from_the_store(store):
    past, year = years("wrong_scale")
    expected = replayed("wrong_scale")[:18]
    history = History({past.name: past, year.name: year})
    with store.write() as db:
        for week in expected[:13]:
            results.publish(db, year.name, week, NOW, 1, "service")
        for number in range(14, 19):
            week = step(year, number, history, results.weeks(db, year.name))
            results.publish(db, year.name, week, NOW, 1, "service")
        stored = results.alerts(db, year.name)
    assert len(stored) > 1
    assert [(a.week, a.message) for a in stored] == [(a.week, a.message) for a in alerts(expected)]
