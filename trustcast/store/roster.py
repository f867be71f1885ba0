"""Who is enrolled, as of each year's last summary."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

import pandas as pd
import sqlalchemy as sa

from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.store.facts.parts import chunks
from trustcast.store.prepared import prepared
from trustcast.store.schema import of_year
from trustcast.store.tables import roster


class Enrolment(NamedTuple):
    year: YearId
    learner: str
    name: str | None
    email: str | None
    group: str | None
    withdrawn: bool


def find(db: sa.Connection, name: YearId, learner: str) -> Enrolment | None:
    row = db.execute(sa.select(roster).filter_by(**name._asdict(), learner=learner)).first()
    return enrolment(row) if row else None


def with_id(db: sa.Connection, learner: str) -> list[Enrolment]:
    return list(map(enrolment, db.execute(sa.select(roster).filter_by(learner=learner))))


def with_ids(db: sa.Connection, learners: Collection[str]) -> list[Enrolment]:
    queries = (sa.select(roster).where(roster.c.learner.in_(some)) for some in chunks(learners))
    return [enrolment(row) for query in queries for row in db.execute(query)]


def with_address(db: sa.Connection, email: str) -> list[Enrolment]:
    return list(map(enrolment, db.execute(sa.select(roster).filter_by(email=email))))


def shared_addresses(db: sa.Connection) -> dict[str, list[Enrolment]]:
    """The enrolments of each address that more than one id has had."""
    shared = sa.select(roster.c.email).group_by(roster.c.email)
    shared = shared.having(sa.func.count(roster.c.learner.distinct()) > 1)
    found = defaultdict(list)
    for row in db.execute(sa.select(roster).where(roster.c.email.in_(shared)).order_by("email")):
        found[row.email].append(enrolment(row))
    return found


def table(db: sa.Connection, name: YearId, groups: Collection[str] | None = None) -> pd.DataFrame:
    """The `learner`, `name`, `email` and `group` of those who have not withdrawn."""
    columns = ["learner", "name", "email", "group"]
    query = sa.select(*(roster.c[each] for each in columns))
    query = query.where(of_year(roster, name), ~roster.c.withdrawn)
    rows = db.execute(query if groups is None else query.where(roster.c.group.in_(groups)))
    # pandas reads tuples ten times faster than SQLAlchemy's rows.
    return pd.DataFrame(list(map(tuple, rows)), columns=columns).astype("string")


def groups(db: sa.Connection, name: YearId) -> dict[str, str | None]:
    """The group of each learner who has not withdrawn."""
    return dict(map(tuple, _groups(db, name).all()))


@prepared
def _groups(name: YearId) -> sa.Executable:
    query = sa.select(*roster.c["learner", "group"])
    return query.where(of_year(roster, name), ~roster.c.withdrawn)


def largest_groups(db: sa.Connection) -> dict[str, str | None]:
    """For each course, the group with the most enrolments over all its years."""
    groups = sa.select(*roster.c["course", "group"]).group_by(*roster.c["course", "group"])
    return {row.course: row.group for row in db.execute(groups.order_by(sa.func.count(), "group"))}


def lock_learner(db: sa.Connection, name: YearId, learner: str) -> None:
    """Make an erasure wait for this write, so that it also erases what the write adds."""
    row = sa.select(roster.c.learner).filter_by(**name._asdict(), learner=learner)
    if db.scalar(row.with_for_update(read=True)) is None:
        raise InputError("This learner is no longer enrolled.")


def enrolment(row: sa.Row[Any]) -> Enrolment:
    """Of a row that begins with the roster's columns."""
    return Enrolment(YearId._make(row[:2]), *row[2 : len(roster.c)])
