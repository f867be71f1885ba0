"""Keeps the store from growing for ever."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from trustcast.course.definition import Course
from trustcast.events.batch import TIME, YearId
from trustcast.events.retractions import Retractions
from trustcast.events.values import truths
from trustcast.store import tables
from trustcast.store.auth import sessions
from trustcast.store.database import Store, lock
from trustcast.store.events import blocks, loading
from trustcast.store.schema import of_year

SMALL_BLOCKS = 32
QUARANTINE_EVENTS = 1_000_000
SENT_MAIL_DAYS = 30
# So that an old year that was only just imported can still be completed or undone.
SETTLING_DAYS = 90


def tidy(store: Store, now: datetime, keep_ids_days: int, keep_quarantine_days: int) -> None:
    held, years = tables.blocks, tables.years
    with store.read() as db:
        crowded = sa.select(*held.c["course", "year", "part", "duplicates"]).where(*_small())
        crowded = crowded.group_by(*crowded.selected_columns)
        to_merge = db.execute(crowded.having(sa.func.count() >= SMALL_BLOCKS)).all()
        old = sa.select(years).where(
            ~years.c.sealed,
            years.c.closes_at < now - timedelta(keep_ids_days),
            years.c.last_stored < now - timedelta(min(SETTLING_DAYS, keep_ids_days)),
        )
        to_seal = db.execute(old).all()
    for course, year, part, duplicates in to_merge:
        with store.write() as db:
            _merge(db, YearId(course, year), part, duplicates)
    for row in to_seal:
        with store.write() as db:
            _seal(db, row)
    with store.write() as db:
        _expire(db, now, keep_quarantine_days)
        sessions.drop_expired(db)


def _small() -> tuple[sa.ColumnElement[bool], ...]:
    held = tables.blocks
    return held.c.import_id.is_(None), held.c.size < blocks.ROWS // 8


def _merge(db: sa.Connection, name: YearId, part: str, duplicates: bool) -> None:
    """Join the small blocks that a stream leaves. No event changes."""
    held, years = tables.blocks, tables.years
    lock(db, "import", shared=True)
    db.execute(sa.select(years.c.year).where(of_year(years, name)).with_for_update())
    small = (of_year(held, name), held.c.part == part, held.c.duplicates == duplicates, *_small())
    for some in blocks.in_groups(db, *small):
        if len(some) > 1:
            blocks.replace(db, some, pa.concat_tables(map(blocks.table_of, some)))


def _seal(db: sa.Connection, row: sa.Row[Any]) -> None:
    """Fold an old year's clicks into daily counts with no ids. It takes no events after that."""
    name, held, years = YearId(row.course, row.year), tables.blocks, tables.years
    lock(db, "import", shared=True)
    blocks.rewriting(db, name)
    retracted = pa.array(Retractions(loading.records(db, name)).retracted_keys())
    calendar = Course.of(row.details).calendar
    db.execute(sa.delete(held).where(of_year(held, name), held.c.duplicates))
    for some in _clicks_by_import(db, name):
        clicks = pa.concat_tables(map(blocks.table_of, some))
        clicks = clicks.filter(pc.invert(pc.is_in(clicks["key"], retracted)))
        days = np.floor(calendar.days(clicks["time"].to_numpy(), truths(clicks["local"])))
        dates = np.datetime64(calendar.start) + days.astype("timedelta64[D]")
        daily = clicks.select(["learner", "kind", "count"]).append_column("time", pa.array(dates))
        daily = daily.group_by(["learner", "kind", "time"]).aggregate([("count", "sum")])
        folded = {
            "key": pa.nulls(len(daily), pa.uint64()),
            "time": daily["time"].cast(TIME),
            "local": pa.repeat(True, len(daily)),
            "learner": daily["learner"],
            "kind": daily["kind"],
            "count": pc.min_element_wise(daily["count_sum"], 2**31 - 1),
        }
        folded["received"] = pa.nulls(len(folded["time"]))
        blocks.replace(db, some, pa.table(folded))
    db.execute(sa.update(years).where(of_year(years, name)).values(sealed=True))
    blocks.recount(db, name)


def _clicks_by_import(db: sa.Connection, name: YearId) -> Iterator[Sequence[sa.Row[Any]]]:
    """Imports stay apart, so that an undo can tell which of them have a sealed year."""
    held = tables.blocks
    clicks = (of_year(held, name), held.c.part == "clicks")
    for number in db.scalars(sa.select(held.c.import_id).where(*clicks).distinct()).all():
        yield from blocks.in_groups(db, *clicks, held.c.import_id == number)


def _expire(db: sa.Connection, now: datetime, keep_quarantine_days: int) -> None:
    quarantine, outbox = tables.quarantine, tables.outbox
    newest = sa.select(quarantine.c.id).order_by(quarantine.c.id.desc())
    last_kept = db.scalar(newest.offset(QUARANTINE_EVENTS - 1).limit(1)) or 0
    stale = quarantine.c.at < now - timedelta(keep_quarantine_days)
    db.execute(sa.delete(quarantine).where(stale | (quarantine.c.id < last_kept)))
    done = sa.func.coalesce(outbox.c.sent_at, outbox.c.at) < now - timedelta(SENT_MAIL_DAYS)
    db.execute(
        sa.delete(outbox).where(done, outbox.c.sent_at.is_not(None) | (outbox.c.attempts > 0))
    )
