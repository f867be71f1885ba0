"""The table of runs as a queue: what is due, and which process has it.

A lease only spares other processes the work. What makes a week appear once is `commit_run`, in the
transaction that publishes it.
"""

import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

import sqlalchemy as sa

from trustcast.events.batch import YearId
from trustcast.store.database import put_new
from trustcast.store.events import offsets, year_versions
from trustcast.store.prepared import prepared
from trustcast.store.runs import replays
from trustcast.store.schema import of_year
from trustcast.store.tables import runs, years

REVISION = 0  # the week under which a year's pending revisions are queued, ahead of its real weeks
EndOffsets = Mapping[str, Mapping[str, int]]  # by topic and partition
# 0.1.0 left a week as `no_history`, and later `skipped`, when it had nothing to learn from.
OPEN = runs.c.state.in_(["waiting", "running", "failed", "no_feed", "no_history"])


class OpenRun(NamedTuple):
    course: str
    year: str
    week: int
    state: str
    due_at: datetime
    end_offsets: EndOffsets | None  # what must be stored before it starts; None until it is noted
    held_until: float | None
    wait_until: datetime | None  # until when it waits for a feed that is wholly absent
    blocked_on: str | None
    error: str | None

    @property
    def name(self) -> YearId:
        return YearId(self.course, self.year)

    @property
    def leased(self) -> bool:
        return (self.held_until or 0) > time.time()


def open_runs(db: sa.Connection, name: YearId | None = None) -> list[OpenRun]:
    """Of one year or of all, by week."""
    return [OpenRun(*row) for row in _open_runs(db, name)]


@prepared
def _open_runs(name: YearId | None) -> sa.Executable:
    query = sa.select(*runs.c[OpenRun._fields]).where(OPEN).order_by(runs.c.week)
    return query.where(of_year(runs, name)) if name else query


def add(
    db: sa.Connection, name: YearId, due: Mapping[int, datetime], wait_until: datetime | None = None
) -> None:
    """Queue these weeks. They replace a saved replay of the year."""
    replays.forget(db, name)
    run = name._asdict() | {"state": "waiting", "wait_until": wait_until}
    rows = [run | {"week": week, "due_at": at} for week, at in due.items()]
    put_new(db, runs, rows)


def add_revision(db: sa.Connection, name: YearId, now: datetime, delay: float) -> None:
    run = {"week": REVISION, "state": "waiting", "due_at": now, "held_until": time.time() + delay}
    put_new(db, runs, [name._asdict() | run])


def drop(db: sa.Connection, name: YearId, weeks: Iterable[int]) -> None:
    """Remove open runs. Those that are still due are queued afresh."""
    db.execute(sa.delete(runs).where(of_year(runs, name), OPEN, runs.c.week.in_(weeks)))


def await_offsets(db: sa.Connection, which: Sequence[OpenRun], ends: EndOffsets) -> None:
    key = {"c": runs.c.course, "y": runs.c.year, "w": runs.c.week}
    one = [column == sa.bindparam(name) for name, column in key.items()]
    if which:
        noted = sa.update(runs).where(*one, runs.c.end_offsets.is_(None)).values(end_offsets=ends)
        db.execute(noted, [{"c": run.course, "y": run.year, "w": run.week} for run in which])


def ready(
    db: sa.Connection, waiting: Sequence[OpenRun], now: datetime, force: bool
) -> list[OpenRun]:
    """Those of a year's open runs that can start, in order. `force` disregards a lease."""
    if not force and any(run.leased for run in waiting):
        return []
    startable = []
    for run in waiting:
        due = run.week == REVISION or run.due_at <= now
        if not due or run.end_offsets is None or not offsets.reached(db, run.end_offsets):
            break
        startable.append(run)
    return startable


def lease(
    db: sa.Connection, name: YearId, now: datetime, seconds: float, *, force: bool
) -> list[OpenRun]:
    """Take the runs that can start. It waits for any write to the year, which they then see."""
    year_versions.lock(db, [name])
    taken = ready(db, open_runs(db, name), now, force)
    if taken:
        _hold(db, name, [run.week for run in taken], time.time() + seconds)
        _clear_changes(db, name)
    return taken


@prepared
def _hold(name: YearId, weeks: list[int], until: float) -> sa.Executable:
    state = sa.case((runs.c.state == "waiting", "running"), else_=runs.c.state)
    leased = sa.update(runs).values(state=state, held_until=until)
    return leased.where(of_year(runs, name), runs.c.week.in_(weeks))


@prepared
def _clear_changes(name: YearId) -> sa.Executable:
    return sa.update(years).where(of_year(years, name)).values(changed_from=None)


def release(db: sa.Connection, name: YearId) -> None:
    db.execute(sa.update(runs).where(of_year(runs, name), OPEN).values(held_until=None))


def commit_run(db: sa.Connection, name: YearId, week: int) -> bool:
    """Whether a week is still open, and so may be published. The caller holds the year's lock."""
    return week in [run.week for run in open_runs(db, name)]


def give_up(
    db: sa.Connection,
    name: YearId,
    weeks: Iterable[int],
    state: Literal["no_feed", "failed"],
    error: str,
    blocked_on: str | None = None,
) -> None:
    """Leave these weeks to be tried again once their lease ends and `blocked_on` has changed."""
    left = sa.update(runs).where(of_year(runs, name), OPEN, runs.c.week.in_(weeks))
    db.execute(left.values(state=state, error=error, blocked_on=blocked_on))
