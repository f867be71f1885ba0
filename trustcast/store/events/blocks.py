"""Reading and writing the blocks that hold a year's events."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from trustcast.arrays import Keys
from trustcast.events.batch import TIME, YearId
from trustcast.store.formats import BLOCKS
from trustcast.store.schema import of_year
from trustcast.store.tables import blocks, years

ROWS = 2**19
_LEAST_ROWS = 100  # what a block costs beside its rows
STORED = {
    part: pa.schema({"key": pa.uint64(), **stored.columns}) for part, stored in BLOCKS.items()
}


def contents(table: pa.Table, part: str) -> dict[str, Any]:
    """The columns of a block that holds `table`. Keys stand apart, to be read on their own."""
    data = BLOCKS[part].pack(table.drop_columns("key"))
    keys = b"" if table["key"].null_count else table["key"].to_numpy().astype("<u8").tobytes()
    return {"part": part, "size": table.num_rows, "key_bytes": keys, "data": data}


def arrived(records: pa.Table, now: datetime) -> pa.Table:
    if "arrived" in records.column_names:
        return records
    return records.append_column("arrived", pa.repeat(pa.scalar(now, TIME), records.num_rows))


def keys_of(key_bytes: bytes) -> Keys:
    return np.frombuffer(key_bytes, "<u8")


def table_of(block: sa.Row[Any]) -> pa.Table:
    stored = BLOCKS[block.part].unpack(block.data)
    found = dict(zip(stored.column_names, stored.columns, strict=True))
    if block.key_bytes:
        found["key"] = pa.array(keys_of(block.key_bytes))
    schema = STORED[block.part]
    nulls = cache(partial(pa.nulls, block.size))  # absent columns of one type share their memory
    columns = [found[f.name] if f.name in found else nulls(f.type) for f in schema]
    return pa.Table.from_arrays(columns, schema=schema)


def replace(db: sa.Connection, old: Sequence[sa.Row[Any]], table: pa.Table) -> None:
    """Put one block in the place of some that differ only in their rows and versions."""
    db.execute(sa.delete(blocks).where(blocks.c.id.in_([block.id for block in old])))
    if table.num_rows:
        last = max(old, key=lambda block: block.version)
        heading = {name: value for name, value in last._asdict().items() if name != "id"}
        db.execute(sa.insert(blocks).values(heading | contents(table, last.part)))


def in_groups(
    db: sa.Connection, *conditions: sa.ColumnElement[bool]
) -> Iterator[Sequence[sa.Row[Any]]]:
    """The blocks that meet the conditions, oldest first, in groups that fit in memory."""
    listed = db.execute(
        sa.select(blocks.c.id, blocks.c.size).where(*conditions).order_by("id")
    ).all()
    wanted, rows = [], 0
    for number, size in listed:
        wanted.append(number)
        rows += size + _LEAST_ROWS
        if rows >= ROWS or number == listed[-1].id:
            yield db.execute(sa.select(blocks).where(blocks.c.id.in_(wanted)).order_by("id")).all()
            wanted, rows = [], 0


def each(db: sa.Connection, *conditions: sa.ColumnElement[bool]) -> Iterator[sa.Row[Any]]:
    return chain.from_iterable(in_groups(db, *conditions))


def tables(db: sa.Connection, name: YearId, part: str) -> Iterator[pa.Table]:
    """A year's clicks or records."""
    wanted = (of_year(blocks, name), blocks.c.part == part, ~blocks.c.duplicates)
    return map(table_of, each(db, *wanted))


def records(db: sa.Connection, *names: YearId) -> pa.Table:
    """These years' records in one table, which may be empty."""
    parts = [table for name in names for table in tables(db, name, "records")]
    return pa.concat_tables([STORED["records"].empty_table(), *parts])


def rewriting(db: sa.Connection, name: YearId) -> int:
    """Lock a year whose old blocks are about to change, and return its new version."""
    version = years.c.version + 1
    change = {"version": version, "rewritten": version, "records_version": version}
    statement = sa.update(years).where(of_year(years, name)).values(change)
    return int(db.execute(statement.returning(years.c.version)).scalar_one())


def touch(db: sa.Connection, name: YearId) -> None:
    """Note that a year's records read differently now, though none of its blocks has changed."""
    change = dict.fromkeys(("version", "records_version"), years.c.version + 1)
    db.execute(sa.update(years).where(of_year(years, name)).values(change))


def recount(db: sa.Connection, name: YearId) -> None:
    total = sa.select(sa.func.coalesce(sa.func.sum(blocks.c.size), 0))
    held = total.where(of_year(blocks, name), ~blocks.c.duplicates).scalar_subquery()
    db.execute(sa.update(years).where(of_year(years, name)).values(events=held))
