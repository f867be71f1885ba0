from datetime import timedelta
from random import Random

import pytest
import sqlalchemy as sa

from jobs import facts
from jobs.weekly import summary
from service import tasks
from tests.support import small_school, study_school
from tests.support.events import NAME, at, batch_of, click, event, mark, plan
from tests.support.running import context_of
from trustcast.course.options import CourseOptions
from trustcast.store import tables
from trustcast.store.events import imports
from trustcast.store.events.writer import EventWriter
from trustcast.store.facts import reading
from trustcast.store.facts.parts import PREDICTIONS
from trustcast.store.privacy.erasure import erase
from trustcast.store.runs import results, revisions


@pytest.fixture(autouse=True)
def in_week_six(monkeypatch):
    monkeypatch.setenv("TRUSTCAST_NOW", at(40).isoformat())


def refreshed(store):
    for job in (summary, facts):
        job.refresh(store, lambda _: CourseOptions())
    with store.read() as db:
        assert not reading.is_behind(db, NAME)
        found = reading.each_learner(db, NAME, ["ada", "bob", "cy"])
        return {who: (each.start, each.work, each.visits) for who, each in found}


def random_event(rng, earlier):
    who, day, test = rng.choice(["ada", "bob", "cy"]), rng.uniform(0, 39), rng.choice(["t1", "t2"])
    everywhere = rng.choice([{}, {"course": "*", "year": "*"}])
    return rng.choice(
        [
            *[click(day, who)] * 4,
            *[mark(day, rng.randint(0, 20), who, test)] * 2,
            event("submission", day, learner=who, assessment=test),
            event("enrolment", day, learner=who),
            event("assessment", day, assessment=test, weight=rng.randint(1, 3), due_day=20),
            *[event("retraction", day, target=rng.choice(earlier), **everywhere)] * 2,
        ]
    )


@pytest.mark.parametrize("seed", range(2))
def test_facts_kept_up_step_by_step_equal_those_worked_out_afresh(store, seed):
    rng, writer, earlier = Random(seed), EventWriter(store), ["none"]
    writer.append(batch_of(plan()))
    for _ in range(10):
        new = [random_event(rng, earlier) for _ in range(rng.randint(1, 4))]
        earlier += [each["id"] for each in new]
        imports.run(writer, [batch_of(new)], "events.json")
        kept = refreshed(store)
        if rng.random() < 0.15:
            imports.undo(writer)
            kept = refreshed(store)
        with store.write() as db:
            for table in (tables.year_facts, tables.learner_facts):
                db.execute(sa.delete(table))
        assert kept == refreshed(store)


@pytest.mark.parametrize("course", ["physics", "*"])
def test_a_click_retracted_before_or_after_it_came_is_no_visit(store, course):
    writer, first, second = EventWriter(store), click(20), click(30)
    writer.append(batch_of([*plan(), click(3), first]))
    assert refreshed(store)["ada"][2].days_since == 20
    year = {"course": course, "year": "*" if course == "*" else NAME.year}
    writer.append(
        batch_of([event("retraction", 31, target=x["id"], **year) for x in (first, second)])
    )
    assert refreshed(store)["ada"][2].days_since == 37
    writer.append(batch_of([second]))
    assert refreshed(store)["ada"][2].days_since == 37


def test_clicks_that_were_read_are_not_read_again(store):
    writer = EventWriter(store)
    writer.append(batch_of([*plan(), click(3)]))
    refreshed(store)
    with store.write() as db:
        db.execute(sa.update(tables.blocks).filter_by(part="clicks").values(data=b"unreadable"))
    wrong = mark(21, 3)
    writer.append(batch_of([click(38), wrong, event("retraction", 22, target=wrong["id"])]))
    assert refreshed(store)["ada"][2][1:] == (2, 1, 2)


def test_each_learners_stored_predictions_are_their_rows_of_every_week(database_url, monkeypatch):
    monkeypatch.delenv("TRUSTCAST_NOW")
    context, name = study_school.copy_to(database_url)
    with context.store.write() as db:
        weeks = {
            week.week: week.predictions.set_index("learner") for week in results.weeks(db, name)
        }
        db.execute(sa.update(tables.run_artifacts).values(data=b"unreadable"))
        for learner in weeks[study_school.WEEK].index[::10]:
            own, shared = reading.predictions(db, name, learner)
            expected = [
                (w, rows.grade[learner]) for w, rows in weeks.items() if learner in rows.index
            ]
            assert [(each.week, each.grade) for each in own.weeks] == expected
            assert (own.latest["learner"], own.latest["grade"]) == (learner, expected[-1][1])
    assert {w: each.size for w, each in shared.cohorts.items()} == {
        w: len(x) for w, x in weeks.items()
    }
    context.store.engine.dispose()


def test_predictions_taken_in_week_by_week_and_after_a_redo_equal_those_read_afresh(database_url):
    context = context_of(database_url)
    name = small_school.add_course(context, "art", 30, week=5)

    def stored():
        with context.store.read() as db:
            return PREDICTIONS.of_year(db, name).cohorts, PREDICTIONS.of_learners(db, name)

    def assert_as_afresh(weeks):
        kept = stored()
        with context.store.write() as db:
            db.execute(
                sa.delete(tables.year_facts).where(tables.year_facts.c.part == "predictions")
            )
        facts.refresh(context.store, context.settings.options)
        assert (kept, sorted(kept[0])) == (stored(), weeks)

    def run(weeks_ago):
        with small_school.at(now := small_school.NOW - timedelta(weeks=weeks_ago)):
            tasks.run_due(context, now, force=True)

    run(4), run(3), run(1)
    assert_as_afresh([1, 2, 3, 4])
    with context.store.write() as db:
        revisions.request(db, name, "redo", 2)
    context = context_of(database_url, defaults={"model": "two-step"})
    run(0)
    assert_as_afresh([1, 2, 3, 4, 5])
    context.store.engine.dispose()


def test_an_erased_learners_facts_do_not_come_back(store):
    writer = EventWriter(store)
    writer.append(batch_of([*plan(), click(3), mark(21, 12)]))
    assert "ada" in refreshed(store)
    erase(writer, ["ada"])
    assert list(refreshed(store)) == ["bob"]
    with store.read() as db:
        assert set(db.scalars(sa.select(tables.learner_facts.c.learner))) == {"bob"}
