"""Requests to run published weeks again, and the record of each once it is done."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Literal, NamedTuple

import sqlalchemy as sa

from trustcast import clock
from trustcast.course.definition import Course
from trustcast.events.batch import YearId
from trustcast.store.prepared import prepared
from trustcast.store.runs import provenance, replays
from trustcast.store.schema import of_year
from trustcast.store.tables import revisions, run_artifacts, superseded_predictions

Cause = Literal["late_data", "undo", "calendar", "classes", "pass_mark", "redo"]
_PENDING = revisions.c.published_at.is_(None)


class Request(NamedTuple):
    id: int
    cause: Cause
    first_week: int
    feeds: list[str]  # those from which an undo took events


class Extent(NamedTuple):
    """The published weeks that a revision replaced or withdrew."""

    first_week: int
    last_week: int
    withdrawn_from: int | None
    last_frozen: int | None  # the last of them that was frozen


@dataclass(frozen=True)
class Revision:
    id: int
    cause: Cause
    published_at: datetime
    first_week: int
    last_week: int
    withdrawn_from: int | None
    last_frozen: int | None


_REVISION = [revisions.c[each.name] for each in fields(Revision)]


def request(
    db: sa.Connection, name: YearId, cause: Cause, first_week: int, feeds: Collection[str] = ()
) -> None:
    asked = {"cause": cause, "first_week": first_week, "feeds": sorted(feeds)}
    db.execute(sa.insert(revisions).values(name._asdict() | asked | {"requested_at": clock.now()}))


def request_after_undo(
    db: sa.Connection, source: YearId, version: int, since: datetime, feeds: Collection[str]
) -> None:
    """For every week that read events from `since` on, which `version` of a year had stored.

    A saved replay of that year is deleted instead.
    """
    replays.forget(db, source)
    for name, first in provenance.weeks_that_read(db, source, version).items():
        touched = (
            each.week
            for each in provenance.published_weeks(db, name)
            if each.week >= first and since < _end_of(each)
        )
        if week := next(touched, None):
            request(db, name, "undo", week, feeds if name == source else ())


def _end_of(week: provenance.PublishedWeek) -> datetime:
    return Course.of(week.details or {}).calendar.week_end(week.week)


def pending(db: sa.Connection, name: YearId) -> list[Request]:
    query = sa.select(*revisions.c[Request._fields]).where(of_year(revisions, name), _PENDING)
    return [Request(*row) for row in db.execute(query.order_by("id"))]


def pending_causes(
    db: sa.Connection, name: YearId | None = None
) -> list[tuple[YearId, Cause, int]]:
    """Of one year or of all, each with the first week that it asks for."""
    rows = _pending_causes(db, name)
    return [(YearId(course, year), cause, week) for course, year, cause, week in rows]


@prepared
def _pending_causes(name: YearId | None) -> sa.Executable:
    keys = revisions.c["course", "year", "cause"]
    query = sa.select(*keys, sa.func.min(revisions.c.first_week)).where(_PENDING).group_by(*keys)
    return query.where(of_year(revisions, name)) if name else query


def discard(db: sa.Connection, requests: Sequence[Request]) -> None:
    db.execute(sa.delete(revisions).where(_PENDING, revisions.c.id.in_(r.id for r in requests)))


def record(db: sa.Connection, name: YearId, requests: Sequence[Request], extent: Extent) -> None:
    """Mark requests as done, and keep the predictions that are about to be replaced."""
    by_cause = {each.cause: each for each in requests}
    discard(db, [each for each in requests if each not in by_cause.values()])
    done = sa.update(revisions).where(revisions.c.id.in_(each.id for each in by_cause.values()))
    db.execute(done.values(extent._asdict() | {"published_at": clock.now()}))
    columns = ("course", "year", "week", "name", "data")
    shown = sa.select(*run_artifacts.c[columns], sa.literal(requests[-1].id)).where(
        of_year(run_artifacts, name),
        run_artifacts.c.week >= extent.first_week,
        run_artifacts.c.name == "predictions",
    )
    db.execute(sa.insert(superseded_predictions).from_select([*columns, "revision"], shown))


def published(db: sa.Connection, name: YearId) -> list[Revision]:
    """Oldest first."""
    query = sa.select(*_REVISION).where(of_year(revisions, name), ~_PENDING)
    return [Revision(*row) for row in db.execute(query.order_by("id"))]


def latest(db: sa.Connection) -> dict[YearId, Revision]:
    """Each year's last revision."""
    keys = revisions.c["course", "year"]
    last = sa.select(sa.func.max(revisions.c.id)).where(~_PENDING).group_by(*keys)
    rows = db.execute(sa.select(*keys, *_REVISION).where(revisions.c.id.in_(last)))
    return {YearId(row.course, row.year): Revision(*row[2:]) for row in rows}


def rerun_while_frozen(db: sa.Connection, name: YearId) -> list[int]:
    """The published weeks that were run again after they were frozen."""
    done = [each for each in published(db, name) if each.last_frozen]
    weeks = {week for each in done for week in range(each.first_week, (each.last_frozen or 0) + 1)}
    listed = provenance.published_weeks(db, name) if weeks else ()
    return [each.week for each in listed if each.week in weeks]
