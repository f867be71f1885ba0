"""What each published week was computed from, and whether a run's inputs still stand."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from trustcast.events.batch import YearId
from trustcast.results import Training
from trustcast.store.events import year_versions
from trustcast.store.events.year_versions import YearVersion
from trustcast.store.prepared import prepared
from trustcast.store.schema import of_year
from trustcast.store.tables import revisions, run_sources, runs

BY_SERVICE = (runs.c.state == "published", runs.c.origin == "service")


class PublishedWeek(NamedTuple):
    week: int
    details: dict[str, Any] | None  # the `course` event that it ran under, if that is known
    caught_up: bool  # a later week was published in the same go, so it was never the current one


@dataclass(frozen=True)
class Provenance:
    details: dict[str, Any]
    sources: Mapping[YearId, YearVersion]  # its own year, and those that it learnt from
    revision: int  # the year's last published revision, or 0

    @classmethod
    def read(
        cls, db: sa.Connection, name: YearId, details: dict[str, Any], learnt_from: Iterable[YearId]
    ) -> "Provenance":
        sources = year_versions.read(db, [name, *learnt_from])
        return cls(details, sources, _last_revision(db, name).scalar_one())

    def lock_if_current(self, db: sa.Connection, name: YearId) -> bool:
        """Lock the sources. False if any has had an undo, a correction or an erasure since it was
        read, or if the year has been revised.
        """
        locked = year_versions.lock(db, self.sources)
        unchanged = all(locked[n].rewritten == was.rewritten for n, was in self.sources.items())
        return unchanged and _last_revision(db, name).scalar_one() == self.revision

    def save(self, db: sa.Connection, name: YearId, week: int, *, caught_up: bool) -> None:
        _describe_run(db, name, week, self.details, caught_up)
        key = name._asdict() | {"week": week}
        rows = [
            key | {"source_course": course, "source_year": year, "version": each.version}
            for (course, year), each in self.sources.items()
        ]
        db.execute(sa.insert(run_sources), rows)


@prepared
def _describe_run(
    name: YearId, week: int, details: dict[str, Any], caught_up: bool
) -> sa.Executable:
    run = sa.update(runs).where(of_year(runs, name), runs.c.week == week)
    return run.values(details=details, caught_up=caught_up)


def published_weeks(db: sa.Connection, name: YearId) -> list[PublishedWeek]:
    query = sa.select(*runs.c[PublishedWeek._fields]).where(of_year(runs, name), *BY_SERVICE)
    return [PublishedWeek(*row) for row in db.execute(query.order_by(runs.c.week))]


def sources(db: sa.Connection, name: YearId, week: int) -> list[YearId]:
    """The years that a published week read. A saved replay records none."""
    read = run_sources.c["source_course", "source_year"]
    query = sa.select(*read).where(of_year(run_sources, name), run_sources.c.week == week)
    return [YearId(*row) for row in db.execute(query.order_by(*read))]


def trainings(db: sa.Connection, name: YearId) -> dict[int, Training]:
    """By published week."""
    query = sa.select(*runs.c["week", "training"]).filter_by(**name._asdict(), state="published")
    return {row.week: row.training for row in db.execute(query.order_by(runs.c.week))}


def weeks_that_read(db: sa.Connection, source: YearId, version: int = 0) -> dict[YearId, int]:
    """For each year, its first published week that read `source` at that version or a later one."""
    keys = run_sources.c["course", "year"]
    query = sa.select(*keys, sa.func.min(run_sources.c.week)).group_by(*keys)
    query = query.filter_by(source_course=source.course, source_year=source.year)
    rows = db.execute(query.where(run_sources.c.version >= version))
    return {YearId(row.course, row.year): row[-1] for row in rows}


@prepared
def _last_revision(name: YearId) -> sa.Executable:
    published = (of_year(revisions, name), revisions.c.published_at.is_not(None))
    return sa.select(sa.func.coalesce(sa.func.max(revisions.c.id), 0)).where(*published)
