"""The present state of every year and of the service's queues, in a few queries."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from trustcast import clock, limits
from trustcast.events.batch import EVERY_YEAR, YearId
from trustcast.store import tables
from trustcast.store.events.writer import IngestResult, counted
from trustcast.store.schema import of_year

Row = sa.Row[Any]
_years, _runs = tables.years, tables.runs


@dataclass
class YearState:
    year: Row  # of `years`
    run: Row | None = None  # the last one published
    pending: Row | None = None  # the first one that is not
    firing: list[Row] = field(default_factory=list)
    learners: dict[str, int] = field(default_factory=dict)  # by predicted class, in the last run

    @property
    def withheld(self) -> bool:
        """In so small a year, its figures would give away a learner's own."""
        return (self.year.learners or 0) < limits.MIN_CELL_SIZE

    @property
    def phase(self) -> str:
        """Unknown (it has no `course` event), history, upcoming, running, closing or closed."""
        year, now = self.year, clock.now()
        if not year.details:
            return "unknown"
        if year.history:
            return "history"
        ahead = {"upcoming": year.starts_at, "running": year.ends_at, "closing": year.closes_at}
        return next((phase for phase, until in ahead.items() if now < until), "closed")


@dataclass(frozen=True)
class Queues:
    events: dict[str, int]  # by result
    offsets: list[Row]  # each with its `lag`
    quarantined: int
    unsent: int
    oldest_unsent: datetime | None
    mail_error: str | None


def years(db: sa.Connection, *conditions: sa.ColumnElement[bool]) -> dict[YearId, YearState]:
    """The years that meet the conditions, which are on `tables.years`."""
    wanted = (~of_year(_years, EVERY_YEAR), *conditions)
    columns = [column for column in _years.c if column.name != "realised_notes"]
    rows = db.execute(sa.select(*columns).where(*wanted).order_by("course", "year"))
    found = {YearId(row.course, row.year): YearState(row) for row in rows}
    last, first = _last_published(wanted), _first_pending(wanted)
    run = sa.select(*(column for column in _runs.c if column.name != "notes"))
    for row in db.execute(run.join(last, _same(_runs, last, "week"))):
        found[YearId(row.course, row.year)].run = row
    for row in db.execute(run.join(first, _same(_runs, first, "week"))):
        found[YearId(row.course, row.year)].pending = row
    counts = tables.headcounts
    keys = counts.c["course", "year", "predicted"]
    summed = sa.select(*keys, sa.func.sum(counts.c.learners)).join(
        last, _same(counts, last, "week")
    )
    for row in db.execute(summed.group_by(*keys)):
        found[YearId(row.course, row.year)].learners[row.predicted] = row[-1]
    alerts = tables.alerts
    latest = sa.select(sa.func.max(alerts.c.id)).group_by(
        *alerts.c["course", "year", "kind", "scope"]
    )
    firing = sa.select(alerts).where(alerts.c.id.in_(latest), alerts.c.state == "firing")
    for row in db.execute(firing.join(_years, _same(alerts, _years)).where(*wanted).order_by("id")):
        found[YearId(row.course, row.year)].firing.append(row)
    return found


def trust(db: sa.Connection, *conditions: sa.ColumnElement[bool]) -> dict[YearId, list[Row]]:
    """For each year: its last live week, the revised week that alerts judge, its realised end."""
    table, last = tables.trust, _last_published(conditions)
    weeks = {"live": _runs.c.week, "revised": _runs.c.judged_week, "realised": _runs.c.week}
    found = defaultdict(list)
    for view, week in weeks.items():
        shown = (table.c.view == view, table.c.as_of_week == _runs.c.week, table.c.week == week)
        rows = last.join(_runs, _same(_runs, last, "week")).join(table, _same(table, _runs))
        for row in db.execute(
            sa.select(table).select_from(rows).where(*shown).order_by("position")
        ):
            found[YearId(row.course, row.year)].append(row)
    return found


def queues(db: sa.Connection) -> Queues:
    outbox, offsets, totals = tables.outbox, tables.offsets, counted(db)
    ahead = offsets.c.end_offset - offsets.c.position
    lag = sa.case((ahead > 0, ahead), else_=0)
    mail = sa.select(sa.func.count(), sa.func.min(outbox.c.at), sa.func.max(outbox.c.error))
    return Queues(
        {result: totals.get(result, 0) for result in IngestResult().totals},
        list(db.execute(sa.select(offsets, lag.label("lag")).order_by("topic", "partition"))),
        db.execute(sa.select(sa.func.count()).select_from(tables.quarantine)).scalar_one(),
        *db.execute(mail.where(outbox.c.sent_at.is_(None))).one(),
    )


def _last_published(conditions: tuple[sa.ColumnElement[bool], ...]) -> sa.Subquery:
    return _one_week(sa.func.max(_runs.c.week), _runs.c.state == "published", conditions)


def _first_pending(conditions: tuple[sa.ColumnElement[bool], ...]) -> sa.Subquery:
    pending = _runs.c.state.not_in(["published", "skipped"])
    return _one_week(sa.func.min(_runs.c.week), pending, conditions)


def _one_week(
    week: sa.ColumnElement[int],
    state: sa.ColumnElement[bool],
    conditions: tuple[sa.ColumnElement[bool], ...],
) -> sa.Subquery:
    keys = _runs.c["course", "year"]
    chosen = sa.select(*keys, week.label("week")).join(_years, _same(_runs, _years))
    return chosen.where(state, *conditions).group_by(*keys).subquery()


def _same(one: sa.FromClause, other: sa.FromClause, *more: str) -> sa.ColumnElement[bool]:
    return sa.and_(*(one.c[name] == other.c[name] for name in ("course", "year", *more)))
