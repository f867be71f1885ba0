import sqlalchemy as sa

from jobs.weekly import summary
from tests.support.events import at, batch_of, event, plan
from trustcast.course.options import CourseOptions
from trustcast.store import tables
from trustcast.store.events import imports
from trustcast.store.events.writer import EventWriter


def withdrawn(store):
    summary.refresh(store, lambda _: CourseOptions())
    with store.read() as db:
        return list(db.scalars(sa.select(tables.roster.c.learner).filter_by(withdrawn=True)))


def test_a_retraction_for_every_year_reaches_its_target_s_year_and_so_does_its_undoing(store):
    writer, left = EventWriter(store), event("withdrawal", 3, learner="ada")
    writer.append(batch_of([*plan(), left]))
    assert withdrawn(store) == ["ada"]
    back = event("retraction", 4, target=left["id"], course="*", year="*")
    imports.run(writer, [batch_of([back])], "voided.json")
    assert withdrawn(store) == []
    imports.undo(writer)
    assert withdrawn(store) == ["ada"]


def test_the_roster_follows_the_clock_with_no_new_event(store, monkeypatch):
    changes = [event("withdrawal", 20, learner="ada"), event("enrolment", 40, learner="ada")]
    changes += [event("enrolment", 30, learner="bob", group="B")]
    EventWriter(store).append(batch_of([*plan(), *changes]))

    def on(day):
        monkeypatch.setenv("TRUSTCAST_NOW", at(day).isoformat())
        gone = withdrawn(store)
        with store.read() as db:
            return gone, db.scalar(sa.select(tables.roster.c.group).filter_by(learner="bob"))

    assert [on(day) for day in (-9, 19.9, 20, 35, 45)] == [
        ([], None),
        ([], None),
        (["ada"], None),
        (["ada"], "B"),
        ([], "B"),
    ]
