"""The service's lists, through weeks, revisions and changes of staff."""

from collections import Counter
from datetime import timedelta

import pytest
import sqlalchemy as sa

from jobs import calls
from jobs.weekly.redo import request_redo
from jobs.weekly.scheduler import Setup, run_due
from tests.support.call_school import ART, PHYSICS, START, WEEKS, CallSchool
from trustcast.store.auth import users
from trustcast.store.calls import counts, entries
from trustcast.store.calls.workloads import follow_ups_due, workloads
from trustcast.store.runs import queue


@pytest.fixture
def school(tmp_path, monkeypatch):
    return CallSchool(f"sqlite:///{tmp_path}/calls.db", monkeypatch)


def test_a_list_stays_as_it_is_worked_through_and_the_next_follows_from_it(
    database_url, monkeypatch
):
    school = CallSchool(database_url, monkeypatch).add_course()
    tutor = school.add_tutor("tutor", calls=5)
    reached, unanswered, not_needed, promised, _ = first = school.run(2).entries()
    school.record(reached, "contacted")
    school.record(unanswered, "no_answer")
    school.record(not_needed, "not_needed")
    school.record(promised, "no_answer", follow_up=(school.now + timedelta(days=16)).date())
    request_redo(school.store, PHYSICS.course, None, 1)
    after = school.run(2, day=1).entries()
    assert [x.who for x in after] == [x.who for x in first]
    assert [x.outcome for x in after] == ["reached", "no_answer", "not_needed", "no_answer", None]
    with school.store.read() as db:
        (load,) = workloads(db)
    assert load[:4] == (tutor, None, 5, 1) and load.needed == first[-1].need
    assert (load.follow_ups, load.weeks) == (0, {PHYSICS: 2})

    second = school.run(3).entries()
    assert (second[0].who, second[0].kind, second[0].outcome) == (
        unanswered.who,
        "unanswered",
        None,
    )
    assert not {reached.who, not_needed.who, promised.who} & {x.who for x in second}
    school.record(second[0], "contacted")
    assert promised.who.learner not in school.run(4).listed()
    with school.store.read() as db:
        listed = len({x.who for x in (*first, *second)})
        assert counts.by_period(db)[PHYSICS] == {
            "earlier": [2, 1, 1, listed - 4],
            "this_week": [0, 0, 0, 5],
        }
        assert counts.reached_before_last_run(db) == {
            PHYSICS: {reached.who.learner, unanswered.who.learner}
        }
        assert [x.learner for x in follow_ups_due(db)] == [promised.who.learner]
    school.record(promised, "contacted")
    with school.store.read() as db:
        assert not follow_ups_due(db)
    school.store.engine.dispose()


def test_tutors_share_a_group_and_a_learner_in_two_courses_is_called_once(school):
    school.add_course().add_course(ART)
    one, two = (school.add_tutor(x, (*PHYSICS, "red"), calls=4) for x in ("one", "two"))
    artist = school.add_tutor("artist", ART, calls=12)
    listed = school.run(3).entries()
    callers = Counter(entry.caller for entry in listed)
    assert (callers[one], callers[two], callers[artist]) == (4, 4, 12)
    assert all(x.who.group == "red" for x in listed if x.caller in (one, two))
    everyone = school.listed() + school.listed(gone=True)
    assert len(set(everyone)) == len(everyone)
    for entry in listed:
        school.record(entry, "contacted")
    assert not {x.who.learner for x in listed} & set(school.run(4).listed())


def test_a_tutors_time_is_shared_between_courses_whose_weeks_start_on_different_days(school):
    school.add_course().add_course(ART, prefix="a", start="2026-09-10")
    school.add_tutor("tutor", PHYSICS, ART, calls=8)
    for week, day in [(2, 0), (2, 3), (3, 0), (3, 3)]:
        assert len(school.run(week, day).entries()) <= 8
    assert set(Counter(entry.who.year for entry in school.entries())) == {PHYSICS, ART}


def test_capacities_and_tutors_take_effect_at_once_and_keep_what_was_done(school):
    assert [x.caller for x in school.add_course().run(2).entries()] == [None] * 3
    first = school.listed()
    tutor = school.add_tutor("tutor")
    assert school.listed(caller=tutor) == first
    school.set_capacity("physics", 12)
    longer = school.entries(caller=tutor)
    assert len(longer) == 12 and school.listed()[:3] == first
    school.record(longer[-1], "contacted")
    with school.store.write() as db:
        entries.take(db, longer[-2], "colleague@staff.example")
    school.set_capacity(tutor, 2)
    assert school.listed() == [x.who.learner for x in (longer[0], *longer[-2:])]
    successor = school.add_tutor("successor", calls=1)
    with school.store.write() as db:
        users.remove(db, tutor)
    assert school.run().listed(caller=successor) == first[:1]


def test_the_long_gone_are_listed_once_and_the_withdrawn_never(school):
    school.add_course()
    apart = [entry for week in range(3, 8) for entry in school.run(week).entries(gone=True)]
    gone = [entry.who.learner for entry in apart if entry.kind == "gone"]
    assert gone and len(set(gone)) == len(gone)
    first, *others = school.listed()
    school.add_event("withdrawal", learner=first)
    assert school.run().listed() == others


def test_with_no_activity_feed_everyone_is_within_reach(school):
    school.add_course(without=["activity"]).run(5)
    assert len(school.listed()) == 3 and not school.listed(gone=True)


def test_nobody_is_called_in_a_holiday_or_after_the_end(school):
    school.add_course(breaks=[["2026-09-21", "2026-09-25"]])
    assert not school.run(2).listed() and school.run(3).listed()
    school.set_clock(2 * WEEKS)  # some learners start late
    assert not school.listed()


def test_lists_go_with_the_weeks_that_a_new_calendar_withdraws(school):
    school.add_course().run(2).run(3).run(4)
    school.add_event("course", start="2026-09-21", weeks=WEEKS)
    assert {entry.week for entry in school.run().entries()} == {2}
    with school.store.read() as db:
        assert list(counts.by_period(db)[PHYSICS]) == ["this_week"]


def test_finding_nothing_to_draw_takes_the_same_queries_for_any_number_of_courses(school):
    def queries():
        statements = []

        def count(*arguments):
            statements.append(arguments[2])

        sa.event.listen(school.store.engine, "before_cursor_execute", count)
        calls.refresh(school.store)
        sa.event.remove(school.store.engine, "before_cursor_execute", count)
        return statements

    school.add_course().run(1)
    few = queries()
    school.add_course(ART).run()
    assert queries() == few and not any("INSERT" in each or "UPDATE" in each for each in few)


@pytest.mark.parametrize("other_run_ends", [True, False])
def test_a_list_waits_a_while_for_the_runs_of_other_courses(
    school, tmp_path, monkeypatch, other_run_ends
):
    def tick():
        run_due(school.store, school.context.settings.options, school.now, Setup(force=False))

    together = CallSchool(f"sqlite:///{tmp_path}/together.db", monkeypatch)
    together.add_course().add_course(ART).run(1)
    school.add_course().add_course(ART).set_clock(1)
    with school.store.write() as db:  # another scheduler has it
        queue.add(db, ART, {1: START + timedelta(weeks=1, hours=4)})  # 06:00 in Paris
        db.execute(sa.text("UPDATE runs SET state = 'running', held_until = 1e12"))
    tick()
    assert not school.listed()

    if other_run_ends:
        with school.store.write() as db:
            queue.release(db, ART)
        tick()
        assert school.listed() == together.listed()
    else:
        school.set_clock(1, day=1 / 47)
        tick()
        assert {entry.who.year for entry in school.entries()} == {PHYSICS}
