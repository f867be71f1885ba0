import sqlalchemy as sa

from jobs.weekly import summary
from tests.support.events import batch_of, event, plan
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
