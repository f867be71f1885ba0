from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import cache

import pytest
import sqlalchemy as sa

from jobs.notifications.notify import MailConfig
from jobs.replay.run import replay
from jobs.simulator.years import school
from jobs.weekly import scheduler
from tests.support.comparing import assert_same_rows, assert_same_trust, assert_same_weeks
from tests.support.events import batch_of, event, plan
from tests.support.running import queues
from trustcast.course.options import CourseOptions
from trustcast.events.batch import YearId
from trustcast.state.in_memory import InMemoryYears
from trustcast.store import overview, tables
from trustcast.store.events import imports, offsets
from trustcast.store.events.writer import EventWriter
from trustcast.store.runs import results

NOW = datetime(2026, 11, 18, 12, tzinfo=UTC)
PHYSICS, HISTORY = YearId("physics", "2026"), YearId("history", "2026")
WEEK = timedelta(weeks=1)


def options(_):
    return CourseOptions(recipients=["manager@school.example"])


@cache
def small(**changes):
    usual = {"courses": 1, "learners": 50, "weeks": 12, "past_years": 1, "fault": None, "week": 4}
    return list(school(now=NOW, **usual | changes))


@pytest.fixture(autouse=True)
def present(monkeypatch):
    monkeypatch.setenv("TRUSTCAST_NOW", NOW.isoformat())


def fill(store, batches, keep=lambda name: True):
    with EventWriter(store).transaction() as transaction:
        for batch in batches:
            if all(map(keep, batch.years)):
                transaction.append(batch)


def published(store, now=NOW, **setup):
    outcomes = scheduler.run_due(store, options, now, scheduler.Setup(**setup))
    assert [outcome.message for outcome in outcomes if outcome.failed] == []
    return {outcome.name: outcome.published for outcome in outcomes if outcome.published}


def weeks(store, name=PHYSICS):
    with store.read() as db:
        return results.weeks(db, name)


def test_missed_weeks_run_in_order_each_on_its_own_data_and_a_past_year_gets_no_run(store):
    fill(store, small())
    assert published(store, NOW - 2 * WEEK) == {PHYSICS: [1, 2]}
    assert published(store) == {PHYSICS: [3, 4]}
    assert published(store) == {}
    assert_same_weeks(weeks(store), replay(InMemoryYears(small()), PHYSICS).weeks)


def test_a_late_event_counts_from_the_next_run_and_rewrites_no_week(store):
    fill(store, small())
    published(store, NOW - WEEK)
    before = weeks(store)
    learner = before[-1].predictions.learner.iloc[0]
    left = event("withdrawal", learner=learner, time=(NOW - 4 * WEEK).isoformat())
    EventWriter(store).append(batch_of([left]))
    published(store)
    assert_same_weeks(weeks(store)[:3], before)
    assert learner not in weeks(store)[3].predictions.learner.tolist()


def test_two_replicas_that_tick_at_once_give_one_run_and_one_mail_on_the_present_state(store):
    fill(store, small(learners=60, fault="wrong_scale", week=9))
    with ThreadPoolExecutor(2) as pool:
        both = list(pool.map(lambda _: published(store).get(PHYSICS, []), range(2)))
    assert sorted(both[0] + both[1]) == list(range(1, 10))
    assert any(week.alerts for week in weeks(store))
    assert queues(store).unsent == 1


def test_no_mail_is_queued_where_alertmanager_sends_them(store):
    fill(store, small(learners=60, fault="wrong_scale", week=9))
    published(store, mail=MailConfig(by_email=False))
    assert any(week.alerts for week in weeks(store))
    assert queues(store).unsent == 0


def test_a_run_waits_for_the_offsets_that_it_noted_and_no_others(store):
    fill(store, small(week=1))
    assert published(store, topic=scheduler.Topic("events", lambda: {0: (0, 5)})) == {}
    with store.write() as db:
        offsets.move(db, "events", 0, 0, 5, end=9)
    assert published(store, topic=scheduler.Topic("events", lambda: {0: (0, 9)})) == {PHYSICS: [1]}


def test_a_run_waits_while_the_broker_cannot_be_asked(store):
    def unreachable():
        raise OSError("no broker")

    fill(store, small(week=1))
    assert published(store, topic=scheduler.Topic("events", unreachable)) == {}


def test_one_course_s_failure_stops_no_other_and_is_tried_again_when_its_lease_ends(store):
    def faulty(course):
        return CourseOptions(
            floors={"no-such-class": {"level": 0.5}} if course == "history" else {}
        )

    fill(store, small(courses=2, week=1))
    failed, done = scheduler.run_due(store, faulty, NOW)
    assert (failed.failed, done.published) == (True, [1])
    assert "no-such-class" in failed.message
    assert published(store, force=False) == {}
    assert published(store) == {HISTORY: [1]}


def test_with_no_history_it_runs_on_the_starter_and_again_once_another_course_lends_its_own(store):
    fill(store, small(courses=2, week=2), lambda name: name == PHYSICS)
    [outcome] = scheduler.run_due(store, options, NOW)
    assert outcome.describe().endswith("with little history, it rests on the starter model")

    lender = YearId("history", "2025")
    fill(store, small(courses=2, week=2), lambda name: name == lender)
    [outcome] = scheduler.run_due(store, options, NOW)
    assert outcome.revised == [1, 2]
    years = InMemoryYears(small(courses=2, week=2))
    clean = replay({name: years[name] for name in (PHYSICS, lender)}, PHYSICS, now=NOW)
    assert_same_weeks(weeks(store), clean.weeks)


def test_a_run_that_an_older_version_left_waiting_for_history_runs(store):
    fill(store, small(week=2), lambda name: name == PHYSICS)
    published(store, topic=scheduler.Topic("events", lambda: {0: (0, 5)}))
    with store.write() as db:
        db.execute(sa.update(tables.runs).values(state="no_history", error="No.", blocked_on="0"))
        assert overview.year(db, PHYSICS).pending.error == "No."
        offsets.move(db, "events", 0, 0, 5, end=5)
    topic = scheduler.Topic("events", lambda: {0: (0, 5)})
    assert published(store, force=False, topic=topic) == {PHYSICS: [1, 2]}


def test_a_closed_year_gets_its_realised_view_and_a_corrected_outcome_mends_it(store, monkeypatch):
    batches = small(week=25, weeks=6)
    monkeypatch.setenv("TRUSTCAST_NOW", (NOW - 26 * WEEK).isoformat())
    fill(store, batches)
    published(store)
    with store.read() as db:
        before = results.realised(db, PHYSICS)
    failed = before.outcomes.query("actual == 'high_risk'").learner
    learner = failed[failed.isin(weeks(store)[2].predictions.learner)].iloc[0]
    mended = batch_of([event("outcome", learner=learner, average=19, time=NOW.isoformat())])
    fill(store, [mended])
    published(store)

    expected = replay(InMemoryYears([*batches, mended]), PHYSICS, now=NOW).realised
    with store.read() as db:
        after = results.realised(db, PHYSICS)
    assert not after.trust.equals(before.trust)
    assert_same_trust(after.trust, expected.trust)
    assert_same_trust(after.risks, expected.risks)
    assert_same_rows(after.outcomes, expected.outcomes, ["learner", "actual"])


def test_weeks_that_waited_are_not_run_early_once_the_course_s_start_is_corrected(store):
    fill(store, [batch_of(plan(weeks=20))])
    assert published(store) == {}
    fill(store, small(), lambda name: name != PHYSICS)
    visit = event("activity", 58, learner="ada")
    fill(store, [batch_of([event("course", 1, start="2026-11-02", weeks=10), visit])])
    assert published(store) == {PHYSICS: [1, 2]}


def test_weeks_that_waited_go_with_the_import_that_is_undone(store):
    imports.run(EventWriter(store), [batch_of(plan(weeks=20))], "plan.csv")
    published(store)
    imports.undo(EventWriter(store))
    assert scheduler.run_due(store, options, NOW) == []


def test_a_run_does_not_wait_for_a_topic_that_was_replaced(store):
    fill(store, small(week=1))
    assert published(store, topic=scheduler.Topic("old", lambda: {0: (0, 5)})) == {}
    assert published(store, topic=scheduler.Topic("new", lambda: {0: (0, 0)})) == {PHYSICS: [1]}


def test_a_run_does_not_wait_for_a_topic_that_is_no_longer_set(store):
    fill(store, small(week=1))
    assert published(store, topic=scheduler.Topic("events", lambda: {0: (0, 5)})) == {}
    assert published(store) == {PHYSICS: [1]}
