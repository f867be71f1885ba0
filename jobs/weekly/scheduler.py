"""Finds the weekly runs that are due, and runs them."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

import sqlalchemy as sa

from jobs import executor
from jobs.notifications.notify import MailConfig
from jobs.weekly import summary
from jobs.weekly.year_run import Outcome, YearRun, to_close
from trustcast import errors
from trustcast.events.batch import YearId
from trustcast.state.in_memory import OptionsFor
from trustcast.store.database import Store
from trustcast.store.events import offsets
from trustcast.store.runs import queue
from trustcast.store.schema import of_year
from trustcast.store.tables import years

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Topic:
    """The topic whose events a run waits for."""

    name: str
    watermarks: Callable[[], offsets.Watermarks]


@dataclass(frozen=True)
class Setup:
    post: MailConfig | None = field(
        default_factory=MailConfig
    )  # None where Alertmanager sends the e-mails
    topic: Topic | None = None
    cluster: str | None = None
    hold_seconds: float = 300  # before a run that failed, or whose process died, is tried again
    force: bool = True  # whether to try it at once all the same


def run_due(
    store: Store, options: OptionsFor, now: datetime, setup: Setup | None = None
) -> list[Outcome]:
    """Run every week that is due at `now` and whose events are in. Years do not stop each other."""
    setup = setup or Setup()
    summary.refresh(store, options)
    _drop_outdated(store, options, setup.topic)
    closing = _take_up(store, options, now)
    _note_offsets(store, setup.topic)
    with store.read() as db:
        startable = [n for n in queue.open_years(db) if queue.ready(db, n, now, force=setup.force)]
        courses = {course: options(course) for course in db.scalars(sa.select(years.c.course))}
    names = sorted({*startable, *closing})
    run = YearRun(store, courses, now, setup.post, setup.hold_seconds, setup.force)
    outcomes = executor.run_all(run, names, setup.cluster) if names else []
    return [
        Outcome(name, message=errors.describe(each), failed=True)
        if isinstance(each, Exception)
        else each
        for name, each in zip(names, outcomes, strict=True)
    ]


def _drop_outdated(store: Store, options: OptionsFor, topic: Topic | None) -> None:
    with store.read() as db:
        names = [name for name in queue.open_years(db) if _outdated(db, name, options, topic)]
    for name in names:
        with store.write() as db:
            queue.drop_open(db, name)


def _outdated(db: sa.Connection, name: YearId, options: OptionsFor, topic: Topic | None) -> bool:
    """Whether the year has gone, or its dates or the topic changed, since its runs were added."""
    row = db.execute(sa.select(years).where(of_year(years, name))).one()
    if not row.learners:
        return True
    timetable = summary.timetable(row, options(name.course))
    return any(
        run.week > timetable.weeks
        or run.due_at != timetable.due_at(run.week)
        or (topic and run.end_offsets and topic.name not in run.end_offsets)
        for run in queue.open_runs(db, name)
    )


def _take_up(store: Store, options: OptionsFor, now: datetime) -> list[YearId]:
    """Add a run for each week that has come due. Returns the years that have closed."""
    with store.read() as db:
        known = db.execute(sa.select(years).where(years.c.learners > 0)).all()
        last, unfinished = queue.last_weeks(db), queue.open_years(db)
    closing = []
    for row in known:
        name = YearId(row.course, row.year)
        if row.history and row.ends_at <= now:
            continue
        timetable = summary.timetable(row, options(row.course))
        if new := timetable.weeks_due(now)[last.get(name, 0) :]:
            with store.write() as db:
                queue.add(db, name, {week: timetable.due_at(week) for week in new})
        elif to_close(row, now) and name not in unfinished:
            closing.append(name)
    return closing


def _note_offsets(store: Store, topic: Topic | None) -> None:
    """While the broker cannot say where the topic ends, new runs wait."""
    with store.read() as db:
        unnoted = queue.unnoted(db)
    try:
        watermarks = topic.watermarks() if topic else {}
    except Exception as error:
        log.warning("Runs wait for the topic: %s", errors.describe(error))
        return
    if topic or unnoted:
        ends = {topic.name: {str(p): end for p, (_, end) in watermarks.items()}} if topic else {}
        with store.write() as db:
            offsets.note(db, topic.name if topic else "", watermarks)
            queue.await_offsets(db, unnoted, ends)
