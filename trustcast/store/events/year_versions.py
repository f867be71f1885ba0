"""A year's row in `years`: the lock on its events, and the versions that tell what has changed.

Years are always locked in the order of their names, so that writers cannot deadlock.
"""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from trustcast import limits
from trustcast.arrays import Flags, Ints, Times
from trustcast.events.batch import YearId
from trustcast.events.values import truths
from trustcast.store import bulk
from trustcast.store.database import upsert_in
from trustcast.store.schema import UtcDateTime, of_year
from trustcast.store.tables import blocks, snapshots, years

ALWAYS = datetime(limits.FIRST_YEAR, 1, 1, tzinfo=UTC)
_COLUMNS = (
    *years.c["course", "year", "version", "rewritten", "sealed"],
    years.c.details["timezone"].as_string(),
    years.c.anonymised_at,  # SQLite 3.40 gets IS NULL wrong after RETURNING
    years.c.events,
)
_COURSE = pa.scalar("course")
_NEVER = np.datetime64("NaT", "us")


class YearVersion(NamedTuple):
    name: YearId
    version: int
    rewritten: int
    sealed: bool
    timezone: str
    anonymised: bool
    events: int


class Growth(NamedTuple):
    """What one write did, with a value for each of its years."""

    names: Sequence[YearId]
    events: Ints
    records: Flags  # whether any new record counts
    rewrites: Flags  # whether stored rows started or stopped counting
    earliest: Times  # in UTC, of the earliest event that did either


def current(db: sa.Connection) -> dict[YearId, int]:
    rows = db.execute(sa.select(*years.c["course", "year", "version"]))
    return {YearId(course, year): version for course, year, version in rows}


def read(db: sa.Connection, names: Iterable[YearId]) -> dict[YearId, YearVersion]:
    """Those of the years that exist."""
    return _each(db, names, sa.select(*_COLUMNS))


def lock(db: sa.Connection, names: Iterable[YearId]) -> dict[YearId, YearVersion]:
    """Lock those of the years that exist, and change nothing."""
    return _each(db, names, sa.select(*_COLUMNS).with_for_update())


def _each(
    db: sa.Connection, names: Iterable[YearId], query: "sa.Select[*tuple[Any, ...]]"
) -> dict[YearId, YearVersion]:
    rows = (db.execute(query.where(of_year(years, name))).first() for name in sorted(set(names)))
    return {year.name: year for year in map(_typed, filter(None, rows))}


def advance(db: sa.Connection, names: Iterable[YearId], now: datetime) -> list[YearVersion]:
    """Lock the years, making any that is new, and take the next version of each."""
    if not (listed := sorted(names)):
        return []
    rows = db.execute(_advance(db.dialect.name), {"listed": listed, "now": now})
    return list(map(_typed, rows.all()))


@cache
def _advance(dialect: str) -> sa.Executable:
    new = bulk.listed(dialect, course=sa.Text, year=sa.Text)
    new |= {"version": sa.literal(1), "first_stored": sa.bindparam("now", type_=UtcDateTime)}
    # Without a WHERE, SQLite would take ON CONFLICT for part of a join.
    insert = upsert_in(dialect, years).from_select(
        list(new), sa.select(*new.values()).where(sa.true())
    )
    advanced = {"version": years.c.version + 1}
    return insert.on_conflict_do_update(index_elements=YearId._fields, set_=advanced).returning(
        *_COLUMNS
    )


def note(db: sa.Connection, grown: Growth, now: datetime) -> None:
    """Record what was written under the versions that `advance` gave."""
    names, events, records, rewrites, earliest = grown
    columns = (events, records | rewrites, rewrites)
    rows = zip(names, *(each.tolist() for each in columns), bulk.times(db, earliest), strict=True)
    if listed := [row[0] + row[1:] for row in rows if row[-1]]:
        db.execute(_note(db.dialect.name), {"listed": listed, "now": now})


@cache
def _note(dialect: str) -> sa.Update:
    grown = bulk.listed(
        dialect, course=sa.Text, year=sa.Text, events=sa.BigInteger, records=sa.Boolean,
        rewrites=sa.Boolean, since=UtcDateTime,
    )  # fmt: skip
    after_closing = years.c.closes_at <= grown["since"]
    changes = {
        "events": years.c.events + grown["events"],
        "last_stored": sa.bindparam("now", type_=UtcDateTime),
        "changed_from": _changed_from(grown["since"]),
        "clicks_version": sa.case((after_closing, years.c.clicks_version), else_=years.c.version),
        "records_version": _new_version_if(grown["records"], years.c.records_version),
        "rewritten": _new_version_if(grown["rewrites"], years.c.rewritten),
    }
    return sa.update(years).where(*(years.c[n] == grown[n] for n in YearId._fields)).values(changes)


def rewrite(db: sa.Connection, name: YearId) -> int:
    """Lock a year whose stored rows change, drop its snapshots, and return its new version."""
    change = dict.fromkeys(("version", "rewritten", "records_version"), years.c.version + 1)
    statement = sa.update(years).where(of_year(years, name)).values(change)
    version = int(db.execute(statement.returning(years.c.version)).scalar_one())
    db.execute(sa.delete(snapshots).where(of_year(snapshots, name)))
    return version


def touch(db: sa.Connection, name: YearId, since: datetime = ALWAYS) -> None:
    """Note that a year's records read differently from `since` on, with no change to its blocks."""
    change = dict.fromkeys(("version", "records_version"), years.c.version + 1)
    changed = _changed_from(sa.literal(since, UtcDateTime))
    db.execute(
        sa.update(years).where(of_year(years, name)).values(change | {"changed_from": changed})
    )


def recount(db: sa.Connection, name: YearId) -> int:
    """Count the year's events again, and return their number."""
    total = sa.select(sa.func.coalesce(sa.func.sum(blocks.c.active), 0))
    counted = total.where(of_year(blocks, name)).scalar_subquery()
    statement = sa.update(years).where(of_year(years, name)).values(events=counted)
    return int(db.execute(statement.returning(years.c.events)).scalar_one())


def earliest(tables: Iterable[pa.Table], timezone: str) -> datetime | None:
    """From when on some events affect their year."""
    (time,) = earliest_by_year(((table, np.array([len(table)])) for table in tables), [timezone])
    return None if np.isnat(time) else time.item().replace(tzinfo=UTC)


def earliest_by_year(tables: Iterable[tuple[pa.Table, Ints]], timezones: Sequence[str]) -> Times:
    """The same in UTC. Each table comes with the number of its rows for each year.

    A `course` event affects all of its year. So may a prediction that states its week.
    """
    in_utc, on_wall = np.full((2, len(timezones)), _NEVER)
    for table, sizes in tables:
        if not len(table):
            continue
        own = np.flatnonzero(sizes)
        starts, local = (sizes.cumsum() - sizes)[own], truths(table["local"])
        first = np.fmin.reduceat(table["time"].to_numpy(), starts)
        for found, rows in ((in_utc, ~local), (on_wall, local)):
            has_any = np.logical_or.reduceat(rows, starts)
            found[own] = np.fmin(found[own], np.where(has_any, first, _NEVER))
        timeless = own[np.logical_or.reduceat(_affect_all(table), starts)]
        in_utc[timeless] = ALWAYS.replace(tzinfo=None)
    for at, (zone, time) in enumerate(zip(timezones, on_wall.tolist(), strict=True)):
        if time and (offset := ZoneInfo(zone).utcoffset(time)):
            on_wall[at] = time - offset
    return np.asarray(np.fmin(in_utc, on_wall))


def _affect_all(table: pa.Table) -> Flags:
    if "type" in (names := table.column_names):
        return truths(pc.equal(table["type"], _COURSE))
    return truths(table["week"].is_valid()) if "week" in names else np.zeros(len(table), bool)


def _typed(row: Sequence[Any]) -> YearVersion:
    course, year, version, rewritten, sealed, zone, anonymised_at, events = row
    return YearVersion(
        YearId(course, year), version, rewritten, sealed, zone or "UTC", bool(anonymised_at), events
    )


def _changed_from(since: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
    return sa.case((years.c.changed_from < since, years.c.changed_from), else_=since)


def _new_version_if(
    flag: sa.ColumnElement[bool], column: sa.ColumnElement[Any]
) -> sa.ColumnElement[Any]:
    return sa.case((flag, years.c.version), else_=column)
