"""Merging the small blocks that a stream leaves, and sealing years that closed long ago."""

from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from trustcast.arrays import Flags
from trustcast.course.calendar import Calendar
from trustcast.course.definition import Course
from trustcast.events.batch import TIME, YearId
from trustcast.events.retractions import Retractions
from trustcast.events.values import truths
from trustcast.store import tables
from trustcast.store.events import blocks, loading, year_versions
from trustcast.store.schema import of_year

SMALL_BLOCKS = 8  # a year's blocks are merged once it has this many small ones
# A block is rewritten only if it is at most so many times the rows after it, or is tiny.
_TIER, _TINY_ROWS = 8, 1024
_blocks, _offers, _years = tables.blocks, tables.import_offers, tables.years
_SMALL = (_blocks.c.import_id.is_(None), _blocks.c.size < blocks.ROWS // 8)


def fragmented(db: sa.Connection) -> list[tuple[YearId, str]]:
    """The years, with the part of each, that have many small blocks beyond one for each import."""
    same_year = (_offers.c.course == _blocks.c.course, _offers.c.year == _blocks.c.year)
    imports = sa.select(sa.func.count()).where(*same_year).scalar_subquery()
    keys = _blocks.c["course", "year", "part"]
    crowded = sa.select(*keys).where(*_SMALL).group_by(*keys)
    found = db.execute(crowded.having(sa.func.count() >= SMALL_BLOCKS + imports))
    return [(YearId(course, year), part) for course, year, part in found]


def merge(db: sa.Connection, name: YearId, part: str) -> None:
    """No event changes, nor its place before or after any import."""
    year_versions.lock(db, [name])
    imports = sa.select(_offers.c.version).where(of_year(_offers, name)).order_by("version")
    small = (of_year(_blocks, name), _blocks.c.part == part, *_SMALL)
    for first, last in pairwise([0, *db.scalars(imports), 2**62]):
        between = (*small, _blocks.c.version.between(first, last))
        for group in blocks.in_groups(db, *between, _blocks.c.version >= _merge_from(db, between)):
            if len(group) > 1:
                _replace(db, group, *blocks.joined(group))


def _merge_from(db: sa.Connection, which: Sequence[sa.ColumnElement[bool]]) -> int:
    """The first version to merge, so that a trickle does not rewrite a whole year each time."""
    listed = sa.select(*_blocks.c["version", "size"]).where(*which)
    later = since = 0
    for version, size in db.execute(listed.order_by(_blocks.c.version.desc())):
        since = version if size <= max(_TIER * later, _TINY_ROWS) or not later else since
        later += size
    return since


def sealable(db: sa.Connection, closed_before: datetime, quiet_since: datetime) -> list[YearId]:
    old = (~_years.c.sealed, _years.c.closes_at < closed_before, _years.c.last_stored < quiet_since)
    return [YearId(*row) for row in db.execute(sa.select(*_years.c["course", "year"]).where(*old))]


def seal(db: sa.Connection, name: YearId) -> None:
    """Fold a year's clicks into daily counts with no ids. It takes no events after that."""
    year_versions.rewrite(db, name)
    sealed = sa.update(_years).where(of_year(_years, name)).values(sealed=True)
    calendar = Course.of(db.execute(sealed.returning(_years.c.details)).scalar_one()).calendar
    retracted = pa.array(Retractions(loading.records(db, name)).retracted_keys())
    db.execute(sa.delete(_blocks).where(of_year(_blocks, name), _blocks.c.active == 0))
    db.execute(sa.update(_offers).where(of_year(_offers, name)).values(repeats=b""))
    for group in blocks.in_groups(db, of_year(_blocks, name), _blocks.c.part == "clicks"):
        clicks = pa.concat_tables(map(blocks.active_table, group))
        counts = daily(clicks.filter(pc.invert(pc.is_in(clicks["key"], retracted))), calendar)
        _replace(db, group, counts, np.ones(len(counts), bool))
    year_versions.recount(db, name)


def daily(clicks: pa.Table, calendar: Calendar) -> pa.Table:
    """The counts for each learner, kind and day, as clicks with no ids."""
    days = np.floor(calendar.days(clicks["time"].to_numpy(), truths(clicks["local"])))
    dates = np.datetime64(calendar.start) + days.astype("timedelta64[D]")
    sums = clicks.select(["learner", "kind", "count"]).append_column("time", pa.array(dates))
    sums = sums.group_by(["learner", "kind", "time"]).aggregate([("count", "sum")])
    return pa.table(
        {
            "key": pa.nulls(len(sums), pa.uint64()),
            "time": sums["time"].cast(TIME),
            "local": pa.repeat(True, len(sums)),
            "received": pa.nulls(len(sums), TIME),
            "learner": sums["learner"],
            "kind": sums["kind"],
            "count": pc.min_element_wise(sums["count_sum"], 2**31 - 1),
        }
    )


def _replace(db: sa.Connection, old: Sequence[sa.Row[Any]], table: pa.Table, active: Flags) -> None:
    """Put one block in the place of the last of some, and delete the others."""
    *others, last = old
    gone = others if len(table) else old
    db.execute(sa.delete(_blocks).where(_blocks.c.id.in_([block.id for block in gone])))
    if len(table):
        contents = blocks.contents(table, last.part, active)
        db.execute(sa.update(_blocks).filter_by(id=last.id).values(contents))
