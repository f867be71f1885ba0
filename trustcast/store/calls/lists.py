"""Writing each year's weekly list, and what drawing one needs to know."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple, cast

import sqlalchemy as sa

from trustcast import clock
from trustcast.alerts.doubt import Cause
from trustcast.calls import at_risk
from trustcast.calls.selection import Call
from trustcast.events.batch import YearId
from trustcast.store import database
from trustcast.store.database import put, put_new
from trustcast.store.facts.parts import chunks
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
    return set(db.scalars(_GONE_BEFORE, _key(name, week)))


def lock(db: sa.Connection) -> None:
    """Lists share tutors and learners, so one process writes them at a time."""
    database.lock(db, "calls")


def close(db: sa.Connection, name: YearId) -> None:
    db.execute(_SET_CURRENT, _key(name) | {"closed_at": clock.now()})


def forget(db: sa.Connection, name: YearId, first_week: int = 0) -> None:
    for statement in _FORGET:
        db.execute(statement, _key(name, first_week))


def open_new(db: sa.Connection, name: YearId, new: CallList) -> None:
    """It closes the list before it, and replaces any of its own week or later."""
    forget(db, name, new.week)
    close(db, name)
    put(db, call_lists, [{"opened_at": clock.now()} | name._asdict() | new._asdict()])


def update(db: sa.Connection, name: YearId, again: CallList) -> None:
    """Of the year's current list."""
    db.execute(_SET_CURRENT, _key(name) | again._asdict())


def save_calls(
    db: sa.Connection,
    name: YearId,
    week: int,
    chosen: Sequence[Call],
    risks: Mapping[str, Mapping[str, float]],
) -> None:
    """Replace a list's calls, but for those that are fixed or were taken meanwhile."""
    key, shared = _key(name, week), name._asdict() | {"week": week, "taken": False}
    for some in chunks(set(db.scalars(_UNTAKEN, key)) - {x.learner for x in chosen if x.fixed}):
        db.execute(_DROP_UNTAKEN, key | {"learners": some})
    for some in chunks(call for call in chosen if not call.fixed):
        enrolled = set(db.scalars(_LOCK_LEARNERS, key | {"learners": [x.learner for x in some]}))
        rows = [
            shared
            | {"learner": call.learner, "kind": call.kind, "caller": call.caller}
            | {"risks": risks[call.learner]}
            for call in some
            if call.learner in enrolled
        ]
        put_new(db, calls, rows)


def _key(name: YearId, week: int | None = None) -> dict[str, Any]:
    return {"of_course": name.course, "of_year": name.year} | (
        {} if week is None else {"of_week": week}
    )


# Each is run for every course, and building it takes longer than running it.
_YEAR = YearId(*map(cast(Any, sa.bindparam), ("of_course", "of_year")))  # columns' names are taken
_WEEK, _LEARNERS = (
    sa.bindparam("of_week", type_=sa.Integer),
    sa.bindparam("learners", type_=sa.Text),
)
_LISTED = sa.select(calls.c.learner).where(of_year(calls, _YEAR))
_GONE_BEFORE = _LISTED.where(calls.c.kind == "gone", calls.c.week < _WEEK)
_IS_UNTAKEN = (calls.c.week == _WEEK) & ~calls.c.taken
_UNTAKEN = _LISTED.where(_IS_UNTAKEN)
_DROP_UNTAKEN = sa.delete(calls).where(
    of_year(calls, _YEAR), _IS_UNTAKEN, calls.c.learner.in_(_LEARNERS)
)
_FORGET = [sa.delete(x).where(of_year(x, _YEAR), x.c.week >= _WEEK) for x in (calls, call_lists)]
_SET_CURRENT = sa.update(call_lists).where(of_year(call_lists, _YEAR)).filter_by(closed_at=None)
# Those who have not been erased. An erasure from now on waits, and finds their calls.
_LOCK_LEARNERS = (
    sa.select(roster.c.learner)
    .where(of_year(roster, _YEAR), roster.c.learner.in_(_LEARNERS))
    .with_for_update(read=True)
)
