"""Finding entries of the access log."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from trustcast.store import roster
from trustcast.store.access_log import lists
from trustcast.store.tables import access_log

_AT_ONCE = 500


class Filter(NamedTuple):
    """`user` finds what an address or a token did, and the changes to its access."""

    learner: str | None = None
    user: str | None = None
    course: str | None = None
    action: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    among: tuple[str, ...] | None = None  # only these users' entries, and learners' own


class Row(NamedTuple):
    """`learner` is the one asked for, or the only one that the entry is about."""

    at: datetime
    user: str | None
    role: str
    action: str
    what: str
    course: str | None
    year: str | None
    account: str | None
    learners: int | None
    learner: str | None


def page(db: sa.Connection, only: Filter, skip: int, limit: int) -> list[Row]:
    """The newest first."""
    query = _query(db, only).order_by(access_log.c.at.desc(), access_log.c.id.desc())
    return list(_rows(db, query.offset(skip).limit(limit), only.learner, each_learner=False))


def every(db: sa.Connection, only: Filter, *, each_learner: bool = False) -> Iterator[Row]:
    """The oldest first. With `each_learner`, a list gives a row for each learner on it."""
    query = _query(db, only).order_by(access_log.c.at, access_log.c.id)
    return _rows(db, query, only.learner, each_learner)


def named(rows: Iterable[Row]) -> set[str]:
    """The learners whom a reader of these rows learns about."""
    return {row.learner for row in rows if row.learner}


def _query(db: sa.Connection, only: Filter) -> sa.Select[Any]:
    log = access_log.c
    query = sa.select(*log[Row._fields[:-1]], log.list_id)
    if only.learner:
        query = query.where(_about(db, [only.learner]))
    if only.user:
        names = {only.user, only.user.lower()}
        theirs: list[sa.ColumnElement[bool]] = [log.user.in_(names), log.account.in_(names)]
        if own_ids := {each.learner for each in roster.with_address(db, only.user.lower())}:
            theirs.append(sa.and_(log.role == "learner", _about(db, own_ids)))
        query = query.where(sa.or_(*theirs))
    if only.among is not None:
        query = query.where(sa.or_(log.user.in_(only.among), log.user.is_(None)))
    if only.since:
        query = query.where(log.at >= only.since)
    if only.until:
        query = query.where(log.at < only.until)
    equal = {"course": only.course, "action": only.action}
    return query.where(*(log[name] == value for name, value in equal.items() if value))


def _about(db: sa.Connection, learners: list[str] | set[str]) -> sa.ColumnElement[bool]:
    return lists.entries_about(list_id for list_id, _ in lists.holding(db, learners))


def _rows(
    db: sa.Connection, query: sa.Select[Any], asked: str | None, each_learner: bool
) -> Iterator[Row]:
    for rows in db.execute(query.execution_options(yield_per=_AT_ONCE)).partitions():
        wanted = {row.list_id for row in rows if each_learner or row.learners == 1}
        found = {} if asked else lists.read(db, wanted - {None})
        for *values, list_id in map(list, rows):
            listed = found.get(list_id) if each_learner or values[-1] == 1 else None
            if not listed:
                yield Row._make([*values, asked])
            for learner in listed or ():
                yield Row._make([*values, learner])
