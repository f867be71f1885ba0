"""The table of runs decides what is due and who has it.

A hold only spares others the work. What makes a week appear once is `settle`, in the transaction
that publishes it.
"""

import time
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from trustcast.events.batch import YearId
from trustcast.store.database import lock, upsert
from trustcast.store.events import offsets
from trustcast.store.runs import results
from trustcast.store.schema import of_year
from trustcast.store.tables import runs, years

# `no_history` is tried again like `failed`, until a later week is published: then it is `skipped`.
OPEN = runs.c.state.in_(["waiting", "running", "failed", "no_history"])


def last_weeks(db: sa.Connection) -> dict[YearId, int]:
    """The last week that the service has taken up, for each year."""
    last = sa.select(runs.c.course, runs.c.year, sa.func.max(runs.c.week))
    last = last.where(runs.c.origin == "service").group_by(runs.c.course, runs.c.year)
    return {YearId(course, year): week for course, year, week in db.execute(last)}


def add(db: sa.Connection, name: YearId, due: Mapping[int, datetime]) -> None:
    """Take up these weeks. They replace a saved replay of the year."""
    if db.scalar(sa.select(runs.c.week).where(of_year(runs, name), runs.c.origin == "replay")):
        results.forget(db, name)
    rows = [name._asdict() | {"week": w, "due_at": at, "state": "waiting"} for w, at in due.items()]
    db.execute(upsert(db, runs).on_conflict_do_nothing(), rows)


def drop_open(db: sa.Connection, name: YearId) -> None:
    """Give up the weeks that are not published. Those that are still due are taken up afresh."""
    _lock_year(db, name)
    db.execute(sa.delete(runs).where(of_year(runs, name), OPEN))


def unnoted(db: sa.Connection) -> list[dict[str, Any]]:
    """The runs that have just come due, and do not yet know which offsets to wait for."""
    keys = sa.select(runs.c.course.label("c"), runs.c.year.label("y"), runs.c.week.label("w"))
    keys = keys.where(OPEN, runs.c.end_offsets.is_(None)).order_by("c", "y", "w")
    return [dict(row) for row in db.execute(keys).mappings()]


def await_offsets(
    db: sa.Connection, which: list[dict[str, Any]], ends: Mapping[str, Mapping[str, int]]
) -> None:
    key = {"c": runs.c.course, "y": runs.c.year, "w": runs.c.week}
    one = [column == sa.bindparam(name) for name, column in key.items()]
    if which:
        noted = sa.update(runs).where(*one, runs.c.end_offsets.is_(None)).values(end_offsets=ends)
        db.execute(noted, which)


def open_years(db: sa.Connection) -> set[YearId]:
    return {YearId(*row) for row in db.execute(sa.select(*runs.c["course", "year"]).where(OPEN))}


def open_runs(db: sa.Connection, name: YearId) -> list[sa.Row[Any]]:
    query = sa.select(*runs.c["week", "due_at", "end_offsets", "held_until"])
    return list(db.execute(query.where(of_year(runs, name), OPEN).order_by(runs.c.week)))


def ready(db: sa.Connection, name: YearId, now: datetime, *, force: bool) -> list[int]:
    """The weeks that can start, in order. `force` disregards a hold."""
    waiting = open_runs(db, name)
    if not force and any((run.held_until or 0) > time.time() for run in waiting):
        return []
    weeks = []
    for run in waiting:
        if run.due_at > now or run.end_offsets is None or not offsets.reached(db, run.end_offsets):
            break
        weeks.append(run.week)
    return weeks


def claim(db: sa.Connection, name: YearId, now: datetime, hold: float, *, force: bool) -> list[int]:
    """Hold the weeks that can start for `hold` seconds. It waits for any import to end."""
    lock(db, "import", shared=True)
    _lock_year(db, name)
    weeks = ready(db, name, now, force=force)
    state = sa.case((runs.c.state == "waiting", "running"), else_=runs.c.state)
    held = sa.update(runs).values(state=state, held_until=time.time() + hold)
    db.execute(held.where(of_year(runs, name), runs.c.week.in_(weeks)))
    return weeks


def settle(db: sa.Connection, name: YearId, week: int, rewritten: int) -> bool:
    """Whether this week may be published: it is still open, and nothing was erased or undone."""
    if _lock_year(db, name) != rewritten:
        db.execute(sa.update(runs).where(of_year(runs, name), OPEN).values(held_until=None))
        return False
    if week not in [run.week for run in open_runs(db, name)]:
        return False
    earlier = sa.update(runs).where(of_year(runs, name), OPEN, runs.c.week < week)
    db.execute(earlier.values(state="skipped"))
    return True


def give_up(db: sa.Connection, name: YearId, weeks: list[int], state: str, error: str) -> None:
    """Leave these weeks to be tried again once their hold ends."""
    left = sa.update(runs).where(of_year(runs, name), OPEN, runs.c.week.in_(weeks))
    db.execute(left.values(state=state, error=error))


def _lock_year(db: sa.Connection, name: YearId) -> int:
    year = sa.select(years.c.rewritten).where(of_year(years, name)).with_for_update()
    return int(db.execute(year).scalar_one())
