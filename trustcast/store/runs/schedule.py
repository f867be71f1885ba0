"""All that the scheduler needs of every year at a tick, read in a few queries."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from trustcast.course.definition import Course
from trustcast.events.batch import EVERY_YEAR, YearId
from trustcast.store.prepared import prepared
from trustcast.store.runs import queue, revisions
from trustcast.store.runs.provenance import BY_SERVICE, PublishedWeek
from trustcast.store.schema import of_year
from trustcast.store.tables import revisions as revisions_table
from trustcast.store.tables import runs
from trustcast.store.tables import years as years_table

_COLUMNS = years_table.c[
    "details", "weeks", "learners", "history", "closes_at", "version", "records_version",
    "realised_version", "changed_from", "anonymised_at",
]  # fmt: skip


@dataclass
class ScheduledYear:
    name: YearId
    details: dict[str, Any] | None
    weeks: int | None
    learners: int | None
    history: bool | None
    closes_at: datetime | None
    version: int
    records_version: int
    realised_version: int | None
    changed_from: datetime | None  # the earliest event written since its runs last looked
    anonymised_at: datetime | None
    current: PublishedWeek | None = None  # the last week that the service published
    ever_published: int = 0  # the last week that a revision has replaced or withdrawn
    open_runs: list[queue.OpenRun] = field(default_factory=list)
    requested: dict[revisions.Cause, int] = field(default_factory=dict)  # from which week

    @cached_property
    def course(self) -> Course | None:
        return Course.of(self.details) if self.details else None

    def is_closed(self, now: datetime) -> bool:
        return self.closes_at is not None and self.closes_at <= now

    def to_close(self, now: datetime) -> bool:
        """Whether its realised view is due, or older than its records."""
        return self.is_closed(now) and self.realised_version != self.records_version


def years(db: sa.Connection, name: YearId | None = None) -> dict[YearId, ScheduledYear]:
    """One year, or all of them."""
    found = {
        YearId(course, year): ScheduledYear(YearId(course, year), *rest)
        for course, year, *rest in _listed(db, name)
    }
    for course, year, *rest in _current_weeks(db, name):
        found[YearId(course, year)].current = PublishedWeek(*rest)
    for course, year, week in _last_revised_weeks(db, name):
        found[YearId(course, year)].ever_published = week or 0
    for run in queue.open_runs(db, name):
        found[run.name].open_runs.append(run)
    for requester, cause, week in revisions.pending_causes(db, name):
        if requester in found:
            found[requester].requested[cause] = week
    return {  # an anonymised year is only ever learnt from
        each: replace(year, history=True, current=None, requested={})
        if year.anonymised_at
        else year
        for each, year in found.items()
    }


def _among(table: sa.Table, name: YearId | None) -> sa.ColumnElement[bool]:
    return of_year(table, name) if name else ~of_year(table, EVERY_YEAR)


@prepared
def _listed(name: YearId | None) -> sa.Executable:
    return sa.select(*years_table.c["course", "year"], *_COLUMNS).where(_among(years_table, name))


@prepared
def _current_weeks(name: YearId | None) -> sa.Executable:
    keys = runs.c["course", "year"]
    last = sa.select(*keys, sa.func.max(runs.c.week)).where(_among(runs, name), *BY_SERVICE)
    current = sa.select(*keys, *runs.c[PublishedWeek._fields])
    return current.where(sa.tuple_(*keys, runs.c.week).in_(last.group_by(*keys)))


@prepared
def _last_revised_weeks(name: YearId | None) -> sa.Executable:
    keys = revisions_table.c["course", "year"]
    reached = sa.select(*keys, sa.func.max(revisions_table.c.last_week)).group_by(*keys)
    return reached.where(_among(revisions_table, name))


def clear_changes(db: sa.Connection, year: ScheduledYear) -> None:
    """Note that its changes have been acted on, unless an earlier event has come meanwhile."""
    seen = (of_year(years_table, year.name), years_table.c.changed_from == year.changed_from)
    db.execute(sa.update(years_table).where(*seen).values(changed_from=None))
