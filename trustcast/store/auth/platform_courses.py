"""Which year each course of a learning platform opens, as the operator linked them."""

from typing import NamedTuple

import sqlalchemy as sa

from trustcast.events.batch import YearId
from trustcast.store.tables import launches, platform_courses


class Registration(NamedTuple):
    """Trustcast as one platform knows it. Every hosted Canvas has the same issuer."""

    issuer: str
    client_id: str


def find(db: sa.Connection, registration: Registration, platform_course: str) -> YearId | None:
    this = registration._asdict() | {"platform_course": platform_course}
    row = db.execute(sa.select(*platform_courses.c["course", "year"]).filter_by(**this)).first()
    return YearId(*row) if row else None


def listed(db: sa.Connection, registration: Registration) -> dict[str, YearId]:
    theirs = sa.select(platform_courses).filter_by(**registration._asdict())
    rows = db.execute(theirs.order_by("course", "year", "platform_course"))
    return {row.platform_course: YearId(row.course, row.year) for row in rows}


def link(db: sa.Connection, registration: Registration, platform_course: str, name: YearId) -> None:
    unlink(db, registration, platform_course)
    row = registration._asdict() | name._asdict() | {"platform_course": platform_course}
    db.execute(sa.insert(platform_courses).values(row))


def unlink(db: sa.Connection, registration: Registration, platform_course: str) -> YearId | None:
    """Returns the year that it opened, whose launches end."""
    if name := find(db, registration, platform_course):
        this = registration._asdict() | {"platform_course": platform_course}
        db.execute(sa.delete(platform_courses).filter_by(**this))
        db.execute(sa.delete(launches).filter_by(**name._asdict()))
    return name
