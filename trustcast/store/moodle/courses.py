"""Which year each Moodle course is, and what the last read of it found."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import datetime
from functools import cache
from typing import NamedTuple

import sqlalchemy as sa

from trustcast.errors import InputError
from trustcast.events.batch import Batch, YearId
from trustcast.store import bulk
from trustcast.store.database import put
from trustcast.store.moodle.records import CourseState, SyncedCourse, Teacher
from trustcast.store.tables import moodle_courses

_FOLLOWED = sa.and_(moodle_courses.c.followed, moodle_courses.c.course.is_not(None))
_NAME = moodle_courses.c["course", "year"]


class Staff(NamedTuple):
    has_groups: bool
    teachers: list[Teacher]


def every(db: sa.Connection, *, followed: bool = False) -> list[SyncedCourse]:
    """By Moodle's id, and then oldest first."""
    query = sa.select(moodle_courses).order_by("moodle_id", "generation")
    return [
        SyncedCourse(
            row.moodle_id, row.generation, YearId(row.course, row.year) if row.course else None,
            row.state, row.followed, row.checked_at, row.compared_at,
        )
        for row in db.execute(query.filter_by(followed=True) if followed else query)
    ]  # fmt: skip


def checked(db: sa.Connection) -> dict[YearId, datetime | None]:
    """For each followed year, when the last sync that could read it began."""
    rows = db.execute(sa.select(*_NAME, moodle_courses.c.checked_at).where(_FOLLOWED))
    return {YearId(row.course, row.year): row.checked_at for row in rows}


def followed_among(db: sa.Connection, names: Collection[YearId]) -> set[YearId]:
    listed = {"listed": list(names)}
    rows = db.execute(_followed_among(db.dialect.name), listed).all() if names else ()
    return {YearId(*row) for row in rows}


@cache
def _followed_among(dialect: str) -> sa.Executable:
    courses = sa.select(*bulk.listed(dialect, course=sa.Text).values())
    return sa.select(*_NAME).where(_FOLLOWED, moodle_courses.c.course.in_(courses))


def year_of(db: sa.Connection, moodle_id: int) -> YearId | None:
    row = db.execute(sa.select(*_NAME).where(_FOLLOWED).filter_by(moodle_id=moodle_id)).first()
    return YearId(*row) if row else None


def state_of(db: sa.Connection, name: YearId) -> CourseState | None:
    query = sa.select(moodle_courses.c.state).where(_FOLLOWED).filter_by(**name._asdict())
    state: CourseState | None = db.scalar(query)
    return state


def refuse_calendars(db: sa.Connection, batch: Batch) -> None:
    """An import that states a followed year's calendar is of its exports, and would double it."""
    stating = {
        name
        for name, own in batch.years.items()
        if "course" in own.records["type"].unique().to_pylist()
    }
    if stating and (name := min(stating & checked(db).keys(), default=None)):
        raise InputError(
            f"{' '.join(name)} is read from Moodle's database, so its exports would count twice. "
            "Import only what Moodle lacks, such as outcomes; moodle.courses corrects its dates."
        )


def staff(db: sa.Connection, at: datetime) -> dict[YearId, Staff]:
    """For each followed year, the teachers whose enrolment is active at that time."""
    now = at.timestamp()

    def active(teachers: list[Teacher]) -> list[Teacher]:
        return [t for t in teachers if any(a <= now and not 0 < b <= now for a, b in t.spells)]

    return {
        each.name: Staff(each.state.has_groups, active(each.state.teachers))
        for each in every(db, followed=True)
        if each.name
    }


def save(db: sa.Connection, courses: Iterable[SyncedCourse]) -> None:
    rows = [
        {"moodle_id": each.moodle_id, "generation": each.generation}
        | dict(zip(YearId._fields, each.name or (None, None), strict=True))
        | {
            "followed": each.followed,
            "checked_at": each.checked_at,
            "compared_at": each.compared_at,
        }
        | {"state": each.state if each.followed else replace(each.state, teachers=[])}
        for each in courses
    ]
    put(db, moodle_courses, rows)


def note_compared(db: sa.Connection, ids: Collection[int], at: datetime) -> None:
    chosen = moodle_courses.c.moodle_id.in_(ids)
    db.execute(sa.update(moodle_courses).where(chosen).values(compared_at=at))


def note_checked(db: sa.Connection, at: datetime, but: Collection[int]) -> None:
    others = (moodle_courses.c.followed, moodle_courses.c.moodle_id.not_in(but))
    db.execute(sa.update(moodle_courses).where(*others).values(checked_at=at))
