"""The present state of every year and of the service's queues, in a few queries."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from functools import cache, cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any, Literal, NamedTuple, TypeVar

import msgspec
import sqlalchemy as sa

from trustcast import alerts, clock
from trustcast.alerts.doubt import Doubt
from trustcast.course.definition import Course, course_of_json
from trustcast.course.options import CourseOptions
from trustcast.course.timetable import Timetable
from trustcast.events.batch import EVERY_YEAR, YearId
from trustcast.results import Alert, Training
from trustcast.results.models import ModelRun
from trustcast.results.risks import LEAVE_WEEKS, RISKS
from trustcast.store import formats, tables
from trustcast.store.events import counters
from trustcast.store.events.writer import IngestResult
from trustcast.store.outbox import PENDING
from trustcast.store.runs import queue, shown
from trustcast.store.runs.risks import CLOSING, RiskFigures
from trustcast.store.schema import of_year, same
from trustcast.suppression import RISK_FLAGS, ShownCounts

Phase = Literal["unknown", "history", "upcoming", "running", "closing", "closed"]
_years, _runs = tables.years, tables.runs
_YEAR = YearId._fields
_NAME, _REST = itemgetter(slice(2)), itemgetter(slice(2, None))  # of a row about a year
_Record = TypeVar("_Record")
_published = _runs.alias("published")
# Read from the end of the year's runs, so its cost does not grow with the weeks or other years.
_LAST_WEEK = (
    sa.select(_published.c.week)
    .where(same(_published, _years, *_YEAR), _published.c.state == "published")
    .order_by(_published.c.week.desc())
    .limit(1)
    .correlate(_years)
    .scalar_subquery()
)
_IS_LAST_RUN = same(_runs, _years, *_YEAR) & (_runs.c.week == _LAST_WEEK)
_IS_REALISED = _years.c.realised_version.is_not(None)
_RISK_FIGURES = [
    shown.column(name, tables.risk_trust, RISK_FLAGS) for name in RiskFigures.__struct_fields__
]
_HAS_MODELS = sa.exists().where(same(tables.model_runs.alias(), _years, *_YEAR)).correlate(_years)


@dataclass(frozen=True)
class Selection:
    """Which years to read. A field that is None does not narrow them."""

    name: YearId | None = None
    courses: Collection[str] | None = None
    closing_after: datetime | None = None  # this also leaves out the years with no events
    not_over_at: datetime | None = None  # those that are neither history nor closed by then


EVERYTHING = Selection()


class YearSummary(msgspec.Struct, frozen=True):
    """What the scheduler last read off a year's records."""

    course: str
    year: str
    first_stored: datetime
    events: int
    details_json: str | None  # its `course` event
    weeks: int | None
    learners: int | None
    starts_at: datetime | None
    ends_at: datetime | None
    closes_at: datetime | None
    history: bool | None
    missing: str | None
    unsupported: str | None
    anonymised_at: datetime | None
    realised_version: int | None  # of the records that its realised view is from

    @property
    def has_course(self) -> bool:
        return self.details_json is not None

    @property
    def definition(self) -> Course:
        """Only for a year whose course is known."""
        return course_of_json(self.details_json or "{}")

    def timetable(self, options: CourseOptions) -> Timetable:
        return Timetable(self.definition.calendar, self.weeks or 0, options)


class PublishedRun(msgspec.Struct, frozen=True, dict=True):
    """Its documents are decoded when they are asked for, since a list of years needs few."""

    week: int
    origin: str  # service or replay
    finished_at: datetime
    read_until: datetime
    seconds: float
    training_json: str
    shown_counts_json: str
    firing_json: str

    @cached_property
    def training(self) -> Training:
        return formats.TRAINING.load(msgspec.json.decode(self.training_json))

    @cached_property
    def shown_counts(self) -> ShownCounts:
        return formats.SHOWN_COUNTS.load(msgspec.json.decode(self.shown_counts_json))

    @cached_property
    def firing(self) -> tuple[Alert, ...]:
        """As this run worded them."""
        return formats.FIRING.load(msgspec.json.decode(self.firing_json))


@dataclass(frozen=True)
class PendingRun:
    week: int
    state: str
    error: str | None


class TrustFigures(msgspec.Struct, frozen=True):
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


class ModelFigures(msgspec.Struct, frozen=True):
    """The same for one of several models. Sizes are left out: two models' differ by a few."""

    model: str
    view: str
    scope: str
    accuracy: float | None
    precision: float | None
    level: float | None
    accuracy_low: float | None
    accuracy_high: float | None
    level_low: float | None
    level_high: float | None
    level_withheld: bool
    accuracy_withheld: bool


class LiveShares(NamedTuple):
    """What courses are ranked by. None is undefined or withheld."""

    found: float | None  # the worst class's accuracy
    flags_right: float | None  # its precision
    right: float | None  # the overall accuracy


@dataclass
class YearState:
    year: YearSummary
    run: PublishedRun | None = None  # the last one
    pending: PendingRun | None = None  # the first one
    changes: list[Alert] = field(default_factory=list)  # of its alerts, oldest first

    @property
    def is_known(self) -> bool:
        """A replay of files can be saved without its events."""
        return bool(self.year.events or self.run)

    @property
    def firing(self) -> list[Alert]:
        """The alerts that fire now, as worded now."""
        begun = alerts.firing(self.changes)
        worded = {(x.kind, x.scope): x for x in self.run.firing} if begun and self.run else {}
        return [worded.get((each.kind, each.scope), each) for each in begun]

    @cached_property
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
        if not year.has_course:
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
    wanted, names = _conditions(selection), YearSummary.__struct_fields__
    documents = (sa.cast(x, sa.Text) for x in _runs.c["training", "shown_counts", "firing"])
    run = (*_runs.c["week", "origin", "finished_at", "read_until", "seconds"], *documents)
    details = sa.cast(_years.c.details, sa.Text)
    summary = (details if name == "details_json" else _years.c[name] for name in names)
    query = sa.select(*summary, *run).outerjoin_from(_years, _runs, _IS_LAST_RUN)
    found = {}
    for row in db.execute(query.where(*wanted).order_by(*_years.c[_YEAR])).all():
        own, last = YearSummary(*row[: len(names)]), row[len(names) :]
        published = None if last[0] is None else PublishedRun(*last)
        found[YearId(own.course, own.year)] = YearState(own, published)
    pending = _of_years(_runs, PendingRun, wanted).where(queue.OPEN)
    for row in db.execute(pending.order_by(_runs.c.week.desc())):
        found[YearId(*row[:2])].pending = PendingRun(*row[2:])
    changes = _of_years(tables.alerts, Alert, wanted).order_by(tables.alerts.c.id)
    for row in db.execute(changes):
        found[YearId(*row[:2])].changes.append(Alert(*row[2:]))
    return found


def year(db: sa.Connection, name: YearId) -> YearState | None:
    return years(db, Selection(name)).get(name)


def finished(db: sa.Connection, now: datetime) -> list[YearId]:
    """The known years that are history or closed, by name."""
    known = (_years.c.events > 0) | _LAST_WEEK.is_not(None)
    query = sa.select(*_years.c[_YEAR]).where(*_conditions(EVERYTHING), _is_over(now), known)
    return [YearId(*row) for row in db.execute(query.order_by(*_YEAR)).all()]


def headcounts(db: sa.Connection) -> dict[YearId, dict[str, int]]:
    """The learners in each class in each year's last run, with none withheld."""
    table = tables.headcounts
    columns = (table.c.predicted, sa.func.sum(table.c.learners))
    query = _in_last_run(table, same(table, _runs, "week"), columns, "predicted")
    found = _by_year(db, EVERYTHING, _pair, query.group_by(*_years.c[_YEAR], table.c.predicted))
    return {name: dict(own) for name, own in found.items()}


def trust(db: sa.Connection, selection: Selection = EVERYTHING) -> dict[YearId, list[TrustFigures]]:
    """For each year: its last live week, the revised week that alerts judge, its realised end."""
    believed = map(_trust_query, ("live", "revised"))
    realised = _trust_query("realised").where(_IS_REALISED)
    return _by_year(db, selection, TrustFigures, *believed, realised)


def live_trust(db: sa.Connection, selection: Selection) -> dict[YearId, list[TrustFigures]]:
    return _by_year(db, selection, TrustFigures, _trust_query("live"))


def live_shares(db: sa.Connection, selection: Selection) -> dict[YearId, LiveShares]:
    """For each year's last week."""
    table, other = tables.trust, tables.trust.alias()
    same_week = same(other, table, *_YEAR, "view", "as_of_week", "week")
    worst = sa.select().where(same_week).order_by(other.c.position.desc()).limit(1).correlate(table)
    columns = [
        worst.add_columns(shown.column(name, other)).scalar_subquery()
        for name in ("accuracy", "precision")
    ]
    overall = _in_view("live") & (table.c.scope == "overall")
    query = _in_last_run(table, overall, [*columns, shown.column("accuracy")])
    rows = db.execute(query.where(*_conditions(selection))).all()
    return {YearId._make(row[:2]): LiveShares._make(row[2:]) for row in rows}


def risks(db: sa.Connection, selection: Selection = EVERYTHING) -> dict[YearId, list[RiskFigures]]:
    """For each year: each risk's last week in each view."""
    found = _by_year(db, selection, RiskFigures, *_risks_queries())
    for rows in found.values():
        rows[:] = {(row.scope, row.view): row for row in rows}.values()
    return found


def live_risks(db: sa.Connection, selection: Selection) -> dict[YearId, list[RiskFigures]]:
    table, last = tables.risk_trust.c, _runs.c.week
    live = (table.run_week == last) & (table.week == last) & (table.view == "live")
    return _by_year(db, selection, RiskFigures, _risks_query(live))


def model_runs(db: sa.Connection, selection: Selection) -> dict[YearId, list[tuple[str, ModelRun]]]:
    """For each year's last week, by model."""
    table = tables.model_runs
    query = _in_last_run(table, same(table, _runs, "week"), table.c["model", "run"], "model")
    return _by_year(db, selection, _pair, query.where(_HAS_MODELS))


def model_trust(db: sa.Connection, selection: Selection) -> dict[YearId, list[ModelFigures]]:
    """For each year's last week, live and realised."""
    table, last = tables.model_trust, _runs.c.week
    latest = table.c.view.in_(["live", "realised"]) & (table.c.as_of_week == last)
    figures = (shown.column(name, table) for name in ModelFigures.__struct_fields__)
    query = _in_last_run(table, latest & (table.c.week == last), figures)
    return _by_year(db, selection, ModelFigures, query.where(_HAS_MODELS))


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
    newest = sa.select(*tables.imports.c[_names(ImportSummary)]).order_by(sa.desc("id"))
    return [ImportSummary(*row) for row in reversed(db.execute(newest.limit(count)).all())]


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
    if selection.not_over_at is not None:
        wanted.append(~_is_over(selection.not_over_at))
    return wanted


def _is_over(now: datetime) -> sa.ColumnElement[bool]:
    """As `YearState.phase` has it. It is never null."""
    closed = _years.c.closes_at.is_(None) | (_years.c.closes_at <= now)
    return _years.c.details.is_not(None) & (_years.c.history.is_(True) | closed)


def _names(record: type) -> tuple[str, ...]:
    return tuple(each.name for each in fields(record))


def _of_years(
    table: sa.Table, record: type, wanted: list[sa.ColumnElement[bool]]
) -> sa.Select[Any]:
    """The year's name, and a column for each field of a dataclass."""
    query = sa.select(*table.c[*_YEAR, *_names(record)])
    return query.join(_years, same(table, _years, *_YEAR)).where(*wanted)


def _in_last_run(
    table: sa.Table, belongs: sa.ColumnElement[bool], columns: Iterable[Any], *order: str
) -> sa.Select[Any]:
    """Each year's name with the rows of a table that belong to its last run, or with nulls.

    The joins are outer since SQLite then starts from the years, and scans no table of results.
    """
    query = sa.select(*_years.c[_YEAR], *columns).outerjoin_from(_years, _runs, _IS_LAST_RUN)
    query = query.outerjoin(table, same(table, _years, *_YEAR) & belongs)
    return query.order_by(*_years.c[_YEAR], *(table.c[name] for name in order))


def _in_view(view: str) -> sa.ColumnElement[bool]:
    table, week = tables.trust, _runs.c.judged_week if view == "revised" else _runs.c.week
    return (table.c.view == view) & (table.c.as_of_week == _runs.c.week) & (table.c.week == week)


@cache
def _trust_query(view: str) -> sa.Select[Any]:
    figures = map(shown.column, TrustFigures.__struct_fields__)
    return _in_last_run(tables.trust, _in_view(view), figures, "position")


@cache
def _risks_queries() -> list[sa.Select[Any]]:
    """Of the last run, and of the closing. In one query, PostgreSQL would scan the table."""
    table, later, last = tables.risk_trust, tables.risk_trust.alias(), _runs.c.week
    in_run = same(later, table, *_YEAR, "run_week", "scope")
    followed = sa.exists().where(in_run, later.c.week > table.c.week, later.c.week < last)
    of_run = (table.c.run_week == last) & (table.c.week >= last - LEAVE_WEEKS)
    of_run &= (table.c.view != "revised") | ~followed.correlate(table, _runs)
    of_closing = (table.c.run_week == CLOSING) & (table.c.week == last)
    return [_risks_query(of_run), _risks_query(of_closing).where(_IS_REALISED)]


def _risks_query(rows: sa.ColumnElement[bool]) -> sa.Select[Any]:
    """Both risks are spelt out, so that the index leads straight to the last weeks."""
    table = tables.risk_trust
    return _in_last_run(table, rows & table.c.scope.in_(RISKS), _RISK_FIGURES, "week", "scope")


def _by_year(
    db: sa.Connection,
    selection: Selection,
    record: Callable[..., _Record],
    *queries: sa.Select[Any],
) -> dict[YearId, list[_Record]]:
    """Run queries that `_in_last_run` made. A year with no rows gives an empty list."""
    found, wanted = defaultdict[YearId, list[_Record]](list), _conditions(selection)
    for query in queries:
        for name, own in groupby(db.execute(query.where(*wanted)).all(), _NAME):
            found[YearId(*name)] += [record(*x) for x in map(_REST, own) if x[0] is not None]
    return found


def _pair(key: str, value: Any) -> tuple[str, Any]:
    return key, value
