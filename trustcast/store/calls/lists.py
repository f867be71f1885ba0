"""Writing each year's weekly list, and what drawing one needs to know."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from trustcast import clock
from trustcast.alerts.doubt import Cause
from trustcast.calls import at_risk
from trustcast.calls.selection import Call
from trustcast.events.batch import YearId
from trustcast.store import database
from trustcast.store.database import put, put_new
from trustcast.store.facts.parts import chunks
from trustcast.store.prepared import prepared
from trustcast.store.schema import of_year, same
from trustcast.store.tables import call_lists, calls, roster, run_artifacts, runs, years


class CallList(NamedTuple):
    week: int
    week_end: datetime
    basis: str
    sd: float
    doubt: Cause | None


class LastRun(NamedTuple):
    week: int
    finished_at: datetime
    details: dict[str, Any]
    running: bool  # whether the year has yet to end


def current(db: sa.Connection) -> dict[YearId, CallList]:
    query = sa.select(*call_lists.c["course", "year", *CallList._fields]).filter_by(closed_at=None)
    return {YearId(course, year): CallList(*rest) for course, year, *rest in db.execute(query)}


def last_runs(db: sa.Connection) -> dict[YearId, LastRun]:
    """Of the years that are running, or that still have a current list."""
    running = years.c.ends_at > clock.now()
    still_open = (same(call_lists, years, "course", "year"), call_lists.c.closed_at.is_(None))
    published = runs.alias()
    last = sa.select(sa.func.max(published.c.week)).where(published.c.state == "published")
    last = last.where(same(published, years, "course", "year")).correlate(years)
    query = (
        sa.select(*runs.c["course", "year", "week", "finished_at"], years.c.details, running)
        .join(years, same(runs, years, "course", "year"))
        .where(running | sa.exists().where(*still_open), runs.c.week == last.scalar_subquery())
    )
    return {YearId(course, year): LastRun(*rest) for course, year, *rest in db.execute(query)}


def without_candidates(db: sa.Connection) -> dict[YearId, int]:
    """The running years whose last run, given by its week, does not say who is at risk."""
    published = (same(runs, years, "course", "year"), runs.c.state == "published")
    last = sa.select(sa.func.max(runs.c.week)).where(*published).correlate(years).scalar_subquery()
    sheet = (same(run_artifacts, years, "course", "year"), run_artifacts.c.name == at_risk.ARTIFACT)
    has_sheet = sa.exists().where(*sheet, run_artifacts.c.week == last).correlate(years)
    query = sa.select(*years.c["course", "year"], last)
    query = query.where(years.c.ends_at > clock.now(), last > 0, ~has_sheet)
    return {YearId(row.course, row.year): row[-1] for row in db.execute(query)}


def gone_before(db: sa.Connection, name: YearId, week: int) -> set[str]:
    return set(_gone_before(db, name, week).scalars())


def lock(db: sa.Connection) -> None:
    """Lists share tutors and learners, so one process writes them at a time."""
    database.lock(db, "calls")


def close(db: sa.Connection, name: YearId) -> None:
    _close(db, name, clock.now())


def forget(db: sa.Connection, name: YearId, first_week: int = 0) -> None:
    for table in (calls, call_lists):
        _forget(db, name, first_week, table=table)


def open_new(db: sa.Connection, name: YearId, new: CallList) -> None:
    """It closes the list before it, and replaces any of its own week or later."""
    forget(db, name, new.week)
    close(db, name)
    put(db, call_lists, [{"opened_at": clock.now()} | name._asdict() | new._asdict()])


def update(db: sa.Connection, name: YearId, again: CallList) -> None:
    """Of the year's current list."""
    _update(db, name, *again)


def save_calls(
    db: sa.Connection,
    name: YearId,
    week: int,
    chosen: Sequence[Call],
    risks: Mapping[str, Mapping[str, float]],
) -> None:
    """Replace a list's calls, but for those that are fixed or were taken meanwhile."""
    shared = name._asdict() | {"week": week, "taken": False}
    fixed = {call.learner for call in chosen if call.fixed}
    for some in chunks(set(_untaken(db, name, week).scalars()) - fixed):
        _drop_untaken(db, name, week, some)
    for some in chunks(call for call in chosen if not call.fixed):
        enrolled = set(_lock_learners(db, name, [call.learner for call in some]).scalars())
        rows = [
            shared
            | {"learner": call.learner, "kind": call.kind, "caller": call.caller}
            | {"risks": risks[call.learner]}
            for call in some
            if call.learner in enrolled
        ]
        put_new(db, calls, rows)


@prepared
def _gone_before(name: YearId, week: int) -> sa.Executable:
    listed = sa.select(calls.c.learner).where(of_year(calls, name))
    return listed.where(calls.c.kind == "gone", calls.c.week < week)


@prepared
def _close(name: YearId, now: datetime) -> sa.Executable:
    return _update_current(name).values(closed_at=now)


@prepared
def _update(name: YearId, *values: Any) -> sa.Executable:
    return _update_current(name).values(CallList(*values)._asdict())


def _update_current(name: YearId) -> sa.Update:
    return sa.update(call_lists).where(of_year(call_lists, name)).filter_by(closed_at=None)


@prepared
def _forget(name: YearId, first_week: int, *, table: sa.Table) -> sa.Executable:
    return sa.delete(table).where(of_year(table, name), table.c.week >= first_week)


@prepared
def _untaken(name: YearId, week: int) -> sa.Executable:
    return sa.select(calls.c.learner).filter_by(**name._asdict(), week=week, taken=False)


@prepared
def _drop_untaken(name: YearId, week: int, learners: list[str]) -> sa.Executable:
    untaken = sa.delete(calls).filter_by(**name._asdict(), week=week, taken=False)
    return untaken.where(calls.c.learner.in_(learners))


@prepared
def _lock_learners(name: YearId, learners: list[str]) -> sa.Executable:
    """Those who have not been erased. An erasure from now on waits, and finds their calls."""
    rows = sa.select(roster.c.learner).where(of_year(roster, name), roster.c.learner.in_(learners))
    return rows.with_for_update(read=True)
