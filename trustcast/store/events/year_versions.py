"""A year's row in `years`: the lock on its events, and the versions that tell what has changed.

Years are always locked in the order of their names, so that writers cannot deadlock.
"""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from trustcast import limits
from trustcast.events.batch import YearId
from trustcast.store.database import upsert
from trustcast.store.schema import UtcDateTime, of_year
from trustcast.store.tables import blocks, snapshots, years

ALWAYS = datetime(limits.FIRST_YEAR, 1, 1, tzinfo=UTC)
_COLUMNS = years.c[
    "course", "year", "version", "rewritten", "sealed", "details", "anonymised_at", "events"
]
_COURSE = pa.scalar("course")


class YearVersion(NamedTuple):
    name: YearId
    version: int
    rewritten: int
    sealed: bool
    timezone: str
    anonymised: bool
    events: int


class Growth(NamedTuple):
    """What one write did to a year."""

    name: YearId
    events: int
    records: bool  # whether any new record counts
    rewrites: bool  # whether stored rows started or stopped counting
    earliest: datetime | None  # the time of the earliest event that did either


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
    rows = [name._asdict() | {"version": 1, "first_stored": now} for name in sorted(names)]
    statement = upsert(db, years).on_conflict_do_update(
        index_elements=YearId._fields, set_={"version": years.c.version + 1}
    )
    return list(map(_typed, db.execute(statement.returning(*_COLUMNS), rows))) if rows else []


def note(db: sa.Connection, grown: Sequence[Growth], now: datetime) -> None:
    """Record what was written under the versions that `advance` gave."""
    rows = [
        {"c": each.name.course, "y": each.name.year, "added": each.events, "since": each.earliest}
        | {"records": each.records or each.rewrites, "rewrites": each.rewrites}
        for each in grown
        if each.earliest
    ]
    if rows:
        this = (years.c.course == sa.bindparam("c"), years.c.year == sa.bindparam("y"))
        since = sa.bindparam("since", type_=UtcDateTime)
        after_closing = years.c.closes_at <= since
        changes = {
            "events": years.c.events + sa.bindparam("added"),
            "last_stored": now,
            "changed_from": _changed_from(since),
            "clicks_version": sa.case(
                (after_closing, years.c.clicks_version), else_=years.c.version
            ),
            "records_version": _new_version_if("records", years.c.records_version),
            "rewritten": _new_version_if("rewrites", years.c.rewritten),
        }
        db.execute(sa.update(years).where(*this).values(changes), rows)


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
    """From when on some events affect their year. A `course` event affects all of it.

    So may a prediction that states its week, whatever its time.
    """
    times = []
    for table in filter(len, tables):
        has = table.schema.get_field_index
        if has("type") >= 0 and pc.index(table["type"], _COURSE).as_py() >= 0:
            return ALWAYS
        if has("week") >= 0 and table["week"].null_count < len(table):
            return ALWAYS
        first, local = table["time"].to_numpy().min().item(), table["local"].chunks
        if any(chunk.true_count for chunk in local):
            times.append(first.replace(tzinfo=ZoneInfo(timezone)))
        if any(chunk.false_count for chunk in local):
            times.append(first.replace(tzinfo=UTC))
    return min(times, default=None)


def _typed(row: Sequence[Any]) -> YearVersion:
    course, year, version, rewritten, sealed, details, anonymised_at, events = row
    timezone = (details or {}).get("timezone", "UTC")
    return YearVersion(
        YearId(course, year), version, rewritten, sealed, timezone, bool(anonymised_at), events
    )


def _changed_from(since: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
    return sa.case((years.c.changed_from < since, years.c.changed_from), else_=since)


def _new_version_if(flag: str, column: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
    return sa.case((sa.bindparam(flag), years.c.version), else_=column)
