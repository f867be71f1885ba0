"""What teachers have done about their learners."""

from datetime import datetime
from typing import Literal, NamedTuple

import sqlalchemy as sa

from trustcast import clock
from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.store import roster
from trustcast.store.schema import of_year
from trustcast.store.tables import notes

Kind = Literal["contacted", "not_at_risk", "remark"]
LONGEST = 2000


class Note(NamedTuple):
    id: int
    learner: str
    at: datetime
    author: str
    kind: Kind
    text: str


def add(db: sa.Connection, name: YearId, learner: str, author: str, kind: Kind, text: str) -> None:
    text = text.replace("\r\n", "\n").strip()
    if len(text) > LONGEST:
        raise InputError(f"A note can have at most {LONGEST:,} characters. Go back and shorten it.")
    if kind == "remark" and not text:
        raise InputError("A remark needs some words. Go back and add them.")
    roster.lock_learner(db, name, learner)
    note = {"learner": learner, "author": author, "kind": kind, "text": text, "at": clock.now()}
    db.execute(sa.insert(notes).values(name._asdict() | note))


def remove(db: sa.Connection, number: int) -> None:
    db.execute(sa.delete(notes).filter_by(id=number))


def about(db: sa.Connection, name: YearId, learner: str) -> list[Note]:
    """Newest first."""
    return _read(db, of_year(notes, name), notes.c.learner == learner)


def latest(db: sa.Connection, name: YearId, *, remarks: bool = True) -> list[Note]:
    """Each learner's last note."""
    last = sa.select(sa.func.max(notes.c.id)).where(of_year(notes, name)).group_by(notes.c.learner)
    return _read(db, notes.c.id.in_(last if remarks else last.where(notes.c.kind != "remark")))


def _read(db: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Note]:
    query = sa.select(*notes.c[Note._fields]).where(*conditions).order_by(notes.c.id.desc())
    return [Note(*row) for row in db.execute(query)]
