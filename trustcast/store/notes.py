"""What teachers and advisers have done about their learners."""

from datetime import date, datetime
from typing import Literal, NamedTuple

import sqlalchemy as sa

from trustcast import clock
from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.store import roster
from trustcast.store.schema import of_year
from trustcast.store.tables import notes

Kind = Literal["contacted", "no_answer", "not_needed", "not_at_risk", "remark"]
LONGEST = 2000


class Note(NamedTuple):
    year: YearId
    id: int
    learner: str
    at: datetime
    author: str
    kind: Kind
    text: str
    follow_up: date | None
    by_adviser: bool  # the learner's teachers cannot read it
    course_only: bool  # it was written before there were advisers, who cannot read it


def add(
    db: sa.Connection,
    name: YearId,
    learner: str,
    author: str,
    kind: Kind,
    text: str,
    *,
    follow_up: date | None = None,
    by_adviser: bool = False,
    at: datetime | None = None,
) -> None:
    text = text.replace("\r\n", "\n").strip()
    if len(text) > LONGEST:
        raise InputError(f"A note can have at most {LONGEST:,} characters. Go back and shorten it.")
    if kind == "remark" and not text:
        raise InputError("A remark needs some words. Go back and add them.")
    if kind == "remark" and follow_up:
        raise InputError("A remark has no date to follow up. Go back, and record a contact.")
    roster.lock_learner(db, name, learner)
    note = {"learner": learner, "author": author, "kind": kind, "text": text}
    more = {"at": at or clock.now(), "follow_up": follow_up, "by_adviser": by_adviser}
    db.execute(sa.insert(notes).values(name._asdict() | note | more))


def remove(db: sa.Connection, number: int) -> None:
    db.execute(sa.delete(notes).filter_by(id=number))


def about(db: sa.Connection, name: YearId, learner: str) -> list[Note]:
    """What the learner's teachers can read, newest first."""
    return read(db, of_year(notes, name), notes.c.learner == learner, ~notes.c.by_adviser)


def in_every_course(db: sa.Connection, learner: str) -> list[Note]:
    """Advisers' too, newest first."""
    return read(db, notes.c.learner == learner)


def latest(db: sa.Connection, name: YearId, *, remarks: bool = True) -> list[Note]:
    """Each learner's last note that their teachers can read."""
    last = sa.select(sa.func.max(notes.c.id)).where(of_year(notes, name), ~notes.c.by_adviser)
    last = last.group_by(notes.c.learner)
    return read(db, notes.c.id.in_(last if remarks else last.where(notes.c.kind != "remark")))


def read(db: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Note]:
    """Newest first."""
    query = sa.select(*notes.c[*YearId._fields, *Note._fields[1:]]).where(*conditions)
    rows = db.execute(query.order_by(notes.c.id.desc()))
    return [Note(YearId(course, year), *rest) for course, year, *rest in rows]
