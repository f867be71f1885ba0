"""The people whom the demo signs in with one click, read off the simulated school."""

from typing import get_args

import sqlalchemy as sa

from service.access.people import Person
from trustcast.events.batch import YearId
from trustcast.store.auth.users import Grant, StaffRole
from trustcast.store.runs import results
from trustcast.store.schema import of_year
from trustcast.store.tables import roster, runs


def staff(db: sa.Connection, role: str) -> Person | None:
    """The demo's teacher has the largest group of every course."""
    for known in get_args(StaffRole):
        if role == known:
            return Person(f"Demo {role}", known, grants=_largest(db) if role == "teacher" else ())
    return None


def _largest(db: sa.Connection) -> tuple[Grant, ...]:
    groups = sa.select(*roster.c["course", "group"]).group_by(*roster.c["course", "group"])
    largest = {
        row.course: row.group for row in db.execute(groups.order_by(sa.func.count(), "group"))
    }
    return tuple(Grant(course, "", group or "") for course, group in largest.items())


def learner(db: sa.Connection) -> str | None:
    """A learner of the latest run who has something to gain: a quarter of the way up its grades."""
    published = sa.select(runs).where(runs.c.state == "published")
    run = db.execute(published.order_by(runs.c.due_at.desc(), runs.c.course).limit(1)).first()
    if run is None:
        return None
    name = YearId(run.course, run.year)
    said = results.sheet(db, name, run.week, columns=["learner", "grade"])
    staying = db.scalars(
        sa.select(roster.c.learner).where(of_year(roster, name), ~roster.c.withdrawn)
    )
    ranked = (
        []
        if said is None
        else said[said.learner.isin(staying.all())].sort_values("grade").learner.tolist()
    )
    return str(ranked[len(ranked) // 4]) if ranked else None
