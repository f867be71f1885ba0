"""The events and runs that facts are worked out from, read only as far as they are new."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import sqlalchemy as sa

from trustcast.arrays import Keys
from trustcast.events.batch import YearId
from trustcast.results import Quality, Training
from trustcast.store import tables
from trustcast.store.events import blocks
from trustcast.store.prepared import prepared
from trustcast.store.runs import results
from trustcast.store.schema import of_year

_blocks, _runs = tables.blocks, tables.runs


class RunsStamp(NamedTuple):
    text: str  # changes whenever a week is published, revised or withdrawn
    running: bool


def events_since(db: sa.Connection, name: YearId, part: str, version: int) -> Iterator[pa.Table]:
    """The clicks or records stored after a version. Compaction can add some that are older."""
    newer = (_blocks.c.part == part, _blocks.c.version > version, _blocks.c.active > 0)
    return map(blocks.active_table, blocks.each(db, of_year(_blocks, name), *newer))


def has_retractions_since(db: sa.Connection, name: YearId, version: int) -> bool:
    return any(
        len(each["target"].drop_null()) for each in events_since(db, name, "records", version)
    )


def stored_among(db: sa.Connection, name: YearId, part: str, keys: Keys) -> Keys:
    """Which of `keys` are those of a year's clicks or records. No block is unpacked."""
    found = [keys[:0]]
    query = sa.select(_blocks.c.key_bytes).where(of_year(_blocks, name), _blocks.c.part == part)
    for key_bytes in db.scalars(query.execution_options(yield_per=20)) if len(keys) else ():
        stored = blocks.keys_of(key_bytes)
        found.append(stored[pd.Index(stored).isin(keys)])
    return np.concatenate(found)


def runs_stamps(
    db: sa.Connection, name: YearId | None = None, up_to: int | None = None
) -> dict[YearId, RunsStamp]:
    """For the years that have a published week."""
    return {
        YearId(course, year): RunsStamp(f"{weeks} {finished} {duration}", bool(running))
        for course, year, weeks, finished, duration, running in _run_totals(db, name, up_to)
        if weeks
    }


@prepared
def _run_totals(name: YearId | None, up_to: int | None) -> sa.Executable:
    published, keys = _runs.c.state == "published", _runs.c["course", "year"]
    query = sa.select(
        *keys,
        sa.func.count().filter(published),
        sa.func.max(_runs.c.finished_at).filter(published),
        sa.func.sum(sa.cast(_runs.c.seconds * 1e6, sa.BigInteger)).filter(published),
        sa.func.count().filter(_runs.c.state == "running"),
    ).group_by(*keys)
    query = query.where(of_year(_runs, name)) if name else query
    return query if up_to is None else query.where(_runs.c.week <= up_to)


def predictions(
    db: sa.Connection, name: YearId, only_week: int | None = None, after: int = 0
) -> Iterator[tuple[int, pa.Table]]:
    """Each published week and its predictions, latest first."""
    for week in _weeks_after(db, name, after).scalars().all():
        if only_week in (None, week) and (rows := results.artifact(db, name, week)) is not None:
            yield week, rows


@prepared
def _weeks_after(name: YearId, week: int) -> sa.Executable:
    return _published(name, _runs.c.week).where(_runs.c.week > week).order_by(_runs.c.week.desc())


class RunDetails(NamedTuple):
    read_until: datetime
    quality: Quality
    training: Training


def run_details(db: sa.Connection, name: YearId, week: int) -> RunDetails:
    query = _published(name, *_runs.c["read_until", "run_state", "training"]).where(
        _runs.c.week == week
    )
    row = db.execute(query).one()
    return RunDetails(row.read_until, row.run_state.quality, row.training)


def _published(name: YearId, *columns: sa.ColumnElement[Any]) -> sa.Select[Any]:
    return sa.select(*columns).where(of_year(_runs, name), _runs.c.state == "published")
