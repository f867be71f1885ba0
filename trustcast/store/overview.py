"""The present state of every year and of the service's queues, in a few queries."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple, TypeVar

import msgspec
import sqlalchemy as sa

from trustcast import alerts, clock
from trustcast.alerts.doubt import Doubt
from trustcast.course.definition import Course
from trustcast.course.options import CourseOptions
from trustcast.course.timetable import Timetable
from trustcast.events.batch import EVERY_YEAR, YearId
from trustcast.results import Alert, Training
from trustcast.store import tables
from trustcast.store.events import counters
from trustcast.store.events.writer import IngestResult
from trustcast.store.outbox import PENDING
from trustcast.store.runs import risks as stored_risks
from trustcast.store.runs import shown
from trustcast.store.schema import of_year
from trustcast.suppression import ShownCounts

Phase = Literal["unknown", "history", "upcoming", "running", "closing", "closed"]
_Record = TypeVar("_Record")
_years, _runs = tables.years, tables.runs


@dataclass(frozen=True)
class Selection:
    """Which years to read. A field that is None does not narrow them."""

    name: YearId | None = None
    courses: Collection[str] | None = None
    closing_after: datetime | None = None  # this also leaves out the years with no events


EVERYTHING = Selection()


@dataclass(frozen=True)
class YearSummary:
    """What the scheduler last read off a year's records. `details` is its `course` event."""

    course: str
    year: str
    first_stored: datetime
    events: int
    details: dict[str, Any] | None
    weeks: int | None
    learners: int | None
    starts_at: datetime | None
    ends_at: datetime | None
    closes_at: datetime | None
    history: bool | None
    missing: str | None
    unsupported: str | None
    anonymised_at: datetime | None = None

    @property
    def definition(self) -> Course:
        """Only for a year whose course is known."""
        return Course.of(self.details or {})

    def timetable(self, options: CourseOptions) -> Timetable:
        return Timetable(self.definition.calendar, self.weeks or 0, options)


@dataclass(frozen=True)
class PublishedRun:
    week: int
    origin: str  # service or replay
    finished_at: datetime
    read_until: datetime
    seconds: float
    training: Training
    shown_counts: ShownCounts
    firing: tuple[Alert, ...]  # as this run worded them


@dataclass(frozen=True)
class PendingRun:
    week: int
    state: str
    error: str | None


@dataclass(frozen=True)
class TrustFigures:
    """One scope of one week in one view. None is undefined or withheld."""

    view: str
    week: int
    scope: str
    n: float | None
    accuracy: float | None
    precision: float | None
    level: float | None
    margin: float | None
    accuracy_low: float | None
    accuracy_high: float | None
    level_low: float | None
    level_high: float | None
    expected_level: float | None
    alert_bound: float | None
    level_withheld: bool
    accuracy_withheld: bool


class LiveShares(NamedTuple):
    """Of TrustFigures, those that courses are ranked by."""

    view: str
    week: int
    scope: str
    accuracy: float | None
    precision: float | None


@dataclass
class YearState:
    year: YearSummary
    run: PublishedRun | None = None  # the last one
    pending: PendingRun | None = None  # the first one
    changes: list[Alert] = field(default_factory=list)  # of its alerts, oldest first
    learners: dict[str, int] = field(
        default_factory=dict
    )  # by class in the last run, none withheld

    @property
    def is_known(self) -> bool:
        """A replay of files can be saved without its events."""
        return bool(self.year.events or self.run)

    @property
    def firing(self) -> list[Alert]:
        """The alerts that fire now, as worded now."""
        worded = {(each.kind, each.scope): each for each in (self.run.firing if self.run else ())}
        return [worded.get((each.kind, each.scope), each) for each in alerts.firing(self.changes)]

    @property
    def doubt(self) -> Doubt:
        return Doubt.of(self.changes, self.run.week if self.run else 0)

    def overdue(self, options: CourseOptions) -> timedelta:
        """How long the next run has been due. None was due before the year was stored."""
        timetable, week = self.year.timetable(options), self.run.week + 1 if self.run else 1
        if week > timetable.weeks or not self.year.learners or self.year.anonymised_at:
            return timedelta()
        return max(clock.now() - max(timetable.due_at(week), self.year.first_stored), timedelta())

    @property
    def phase(self) -> Phase:
        """It is unknown while the year has no `course` event."""
        year, now = self.year, clock.now()
        if not year.details:
            return "unknown"
        if year.history:
            return "history"
        ends: dict[Phase, datetime | None] = {
            "upcoming": year.starts_at,
            "running": year.ends_at,
            "closing": year.closes_at,
        }
        return next((phase for phase, end in ends.items() if end and now < end), "closed")


class PartitionLag(NamedTuple):
    topic: str
    partition: int
    lag: int
    lost: int


@dataclass(frozen=True)
class Queues:
    events: dict[str, int]  # by result
    offsets: list[PartitionLag]
    quarantined: int
    waiting: int  # events whose course is not known
    oldest_waiting: datetime | None
    unsent: int
    oldest_unsent: datetime | None


@dataclass(frozen=True)
class ImportSummary:
    id: int
    at: datetime
    sources: str
    stored: int
    undone_at: datetime | None


def years(db: sa.Connection, selection: Selection = EVERYTHING) -> dict[YearId, YearState]:
    """By course and year."""
    wanted = _conditions(selection)
    summaries = _select(_years, YearSummary).where(*wanted).order_by("course", "year")
    found = {_name(row): YearState(_typed(row, YearSummary)) for row in db.execute(summaries)}
    last, first = _last_published(wanted), _first_pending(wanted)
    for row in db.execute(_select(_runs, PublishedRun).join(last, _same(_runs, last, "week"))):
        found[_name(row)].run = _typed(row, PublishedRun)
    for row in db.execute(_select(_runs, PendingRun).join(first, _same(_runs, first, "week"))):
        found[_name(row)].pending = _typed(row, PendingRun)
    counts = tables.headcounts
    keys = counts.c["course", "year", "predicted"]
    summed = sa.select(*keys, sa.func.sum(counts.c.learners))
    summed = summed.join(last, _same(counts, last, "week")).group_by(*keys)
    for count in db.execute(summed):
        found[YearId(count.course, count.year)].learners[count.predicted] = count[-1]
    changes = _select(tables.alerts, Alert).join(_years, _same(tables.alerts, _years))
    for row in db.execute(changes.where(*wanted).order_by(tables.alerts.c.id)):
        found[_name(row)].changes.append(_typed(row, Alert))
    return found


def year(db: sa.Connection, name: YearId) -> YearState | None:
    return years(db, Selection(name)).get(name)


def trust(db: sa.Connection, selection: Selection = EVERYTHING) -> dict[YearId, list[TrustFigures]]:
    """For each year: its last live week, the revised week that alerts judge, its realised end."""
    table, last = tables.trust, _last_published(_conditions(selection))
    weeks = {"live": _runs.c.week, "revised": _runs.c.judged_week, "realised": _runs.c.week}
    joined = last.join(_runs, _same(_runs, last, "week")).join(table, _same(table, _runs))
    figures = (shown.column(each.name) for each in fields(TrustFigures))
    query = sa.select(table.c.course, table.c.year, *figures).select_from(joined)
    found = defaultdict(list)
    for view, week in weeks.items():
        latest = (table.c.view == view, table.c.as_of_week == _runs.c.week, table.c.week == week)
        for row in db.execute(query.where(*latest).order_by(table.c.position)):
            found[_name(row)].append(_typed(row, TrustFigures))
    return found


def live_shares(db: sa.Connection, selection: Selection) -> dict[YearId, list[LiveShares]]:
    """For each year's last week. It is far quicker than `trust` for many years."""
    table, last = tables.trust, _last_published(_conditions(selection))
    query = sa.select(table.c.course, table.c.year, *map(shown.column, LiveShares._fields))
    query = query.join(last, _same(table, last, "week") & (table.c.as_of_week == last.c.week))
    query = query.where(table.c.view == "live").order_by(table.c.position)
    found = defaultdict(list)
    for course, year, *figures in db.execute(query):
        found[YearId(course, year)].append(LiveShares(*figures))
    return found


def risks(
    db: sa.Connection, selection: Selection = EVERYTHING
) -> dict[YearId, list[stored_risks.RiskFigures]]:
    """For each year: each risk's last week in each view."""
    return stored_risks.latest(db, _last_published(_conditions(selection)))


def courses(db: sa.Connection) -> list[str]:
    """The courses that have a year with a calendar, by name."""
    known = sa.select(_years.c.course).where(_years.c.details.is_not(None)).distinct()
    return sorted(db.scalars(known))


def queues(db: sa.Connection) -> Queues:
    outbox, offsets, totals = tables.outbox, tables.offsets, counters.totals(db)
    ahead = offsets.c.end_offset - offsets.c.position
    lag = sa.case((ahead > 0, ahead), else_=0)
    lags = sa.select(offsets.c.topic, offsets.c.partition, lag, offsets.c.lost)
    lags = lags.where(offsets.c.followed)
    unknown = (_years.c.events > 0, _years.c.details.is_(None), _years.c.summary_version >= 0)
    waiting = sa.select(sa.func.sum(_years.c.events), sa.func.min(_years.c.first_stored))
    events, oldest = db.execute(waiting.where(*unknown, *_conditions(EVERYTHING))).one()
    mail = sa.select(sa.func.count(), sa.func.min(outbox.c.at))
    return Queues(
        {result: totals.get(result, 0) for result in IngestResult().totals},
        [PartitionLag(*row) for row in db.execute(lags.order_by("topic", "partition"))],
        db.execute(sa.select(sa.func.count()).select_from(tables.quarantine)).scalar_one(),
        int(events or 0),
        oldest,
        *db.execute(mail.where(PENDING)).one(),
    )


def last_imports(db: sa.Connection, count: int) -> list[ImportSummary]:
    """Oldest first."""
    newest = sa.select(tables.imports).order_by(tables.imports.c.id.desc()).limit(count)
    return [_typed(row, ImportSummary) for row in reversed(db.execute(newest).all())]


def ping(db: sa.Connection) -> None:
    """Fail unless the store can be read."""
    db.execute(sa.select(tables.counters))


def _conditions(selection: Selection) -> list[sa.ColumnElement[bool]]:
    wanted = [~of_year(_years, EVERY_YEAR)]
    if selection.name is not None:
        wanted.append(of_year(_years, selection.name))
    if selection.courses is not None:
        wanted.append(_years.c.course.in_(selection.courses))
    if selection.closing_after is not None:
        wanted += [_years.c.events > 0, _years.c.closes_at >= selection.closing_after]
    return wanted


def _select(table: sa.Table, record: type) -> sa.Select[Any]:
    """The year's name, and a column for each field of a dataclass."""
    names = dict.fromkeys([*YearId._fields, *(each.name for each in fields(record))])
    return sa.select(*(table.c[name] for name in names))


def _typed(row: sa.Row[Any], record: type[_Record]) -> _Record:
    return msgspec.convert(row._mapping, record)


def _name(row: sa.Row[Any]) -> YearId:
    return YearId(row.course, row.year)


def _last_published(wanted: list[sa.ColumnElement[bool]]) -> sa.Subquery:
    return _one_week(sa.func.max(_runs.c.week), _runs.c.state == "published", *wanted)


def _first_pending(wanted: list[sa.ColumnElement[bool]]) -> sa.Subquery:
    pending = _runs.c.state.not_in(["published", "skipped"])
    return _one_week(sa.func.min(_runs.c.week), pending, *wanted)


def _one_week(week: sa.ColumnElement[int], *conditions: sa.ColumnElement[bool]) -> sa.Subquery:
    keys = _runs.c["course", "year"]
    chosen = sa.select(*keys, week.label("week")).join(_years, _same(_runs, _years))
    return chosen.where(*conditions).group_by(*keys).subquery()


def _same(one: sa.FromClause, other: sa.FromClause, *more: str) -> sa.ColumnElement[bool]:
    return sa.and_(*(one.c[name] == other.c[name] for name in ("course", "year", *more)))
