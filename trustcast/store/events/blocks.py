"""Reading and writing the blocks that hold a year's events."""

import zlib
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache, partial
from io import BytesIO
from itertools import chain, groupby, pairwise
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from trustcast.arrays import Flags, Ints, Keys
from trustcast.events import repeats
from trustcast.events.batch import TIME, YearId
from trustcast.events.by_year import EventsByYear
from trustcast.store import bulk
from trustcast.store.formats import BLOCKS
from trustcast.store.schema import of_year
from trustcast.store.tables import blocks

ROWS = 2**19
_LEAST_ROWS = 100  # what a block costs beside its rows
STORED = {
    part: pa.schema({"key": pa.uint64(), **stored.columns}) for part, stored in BLOCKS.items()
}
_PARTS = ("records", "clicks", "prediction_events")  # as in `EventsByYear`
_IN_ORDER = blocks.c["version", "id"]
_SIZES = sa.select(blocks.c.id, blocks.c.size).order_by(*_IN_ORDER)
_WITH_IDS = sa.select(blocks).where(blocks.c.id.in_(sa.bindparam("ids"))).order_by(*_IN_ORDER)
_NO_RECORDS = STORED["records"].empty_table()


def contents(table: pa.Table, part: str, active: Flags) -> dict[str, Any]:
    """The columns of a block that holds `table`."""
    columns = _contents(table, part, active, np.array([len(table)]))
    return {name: own for name, (own,) in columns.items()}


def add(
    db: sa.Connection,
    events: EventsByYear,
    active: Flags,
    versions: Sequence[int],
    import_id: int | None,
    now: datetime,
) -> None:
    """Write blocks for each year, under its version."""
    flags = repeats.split(active, events.tables)
    for part, table, sizes, own in zip(_PARTS, events.tables, events.sizes, flags, strict=True):
        if not len(table):
            continue
        counts = -(-sizes // ROWS)  # of each year's blocks
        runs = np.full(counts.sum(), ROWS)
        runs[counts.cumsum()[sizes > 0] - 1] = (sizes[sizes > 0] - 1) % ROWS + 1
        years = np.arange(len(events)).repeat(counts).tolist()
        courses, names = zip(*map(events.names.__getitem__, years), strict=True)
        columns = {"course": courses, "year": names, "version": [versions[at] for at in years]}
        columns |= {"import_id": [import_id] * len(years)}
        columns |= _contents(arrived(table, now) if part == "records" else table, part, own, runs)
        bulk.insert(db, blocks, columns)


def _contents(table: pa.Table, part: str, active: Flags, sizes: Ints) -> dict[str, Sequence[Any]]:
    """Of a block for each run of rows. Keys stand apart, to be read on their own."""
    runs = list(pairwise([0, *sizes.cumsum().tolist()]))
    keys = b"" if table["key"].null_count else table["key"].to_numpy().astype("<u8").tobytes()
    nothing: list[Any] = [None] * len(runs)
    columns: dict[str, Sequence[Any]] = {
        "part": [part] * len(runs),
        "size": sizes.tolist(),
        "key_bytes": [keys[8 * start : 8 * end] for start, end in runs],
        "data": BLOCKS[part].pack_runs(table.drop_columns("key"), sizes),
        "models": nothing,
        "active": sizes.tolist(),
        "duplicates": nothing,
    }
    if "model" in table.column_names:
        models = table["model"].cast(pa.string())
        columns["models"] = ["\n".join(sorted(models[a:b].unique().to_pylist())) for a, b in runs]
    if not active.all():
        each = [activity(active[start:end]) for start, end in runs]
        columns |= {name: [own[name] for own in each] for name in each[0]}
    return columns


def activity(active: Flags) -> dict[str, Any]:
    """The columns of a block that say which of its rows count."""
    count = int(np.count_nonzero(active))
    return {"active": count, "duplicates": pack_flags(~active) if 0 < count < len(active) else None}


def active_rows(block: sa.Row[Any]) -> Flags:
    if block.duplicates is None:
        return np.full(block.size, block.active > 0)
    return ~unpack_flags(block.duplicates, block.size)


def pack_flags(flags: Flags) -> bytes:
    """A compressed bitmap; empty if no flag is set."""
    return zlib.compress(np.packbits(flags).tobytes()) if flags.any() else b""


def unpack_flags(bitmap: bytes, size: int) -> Flags:
    """Flags past the end of the bitmap are not set."""
    if not bitmap:
        return np.zeros(size, bool)
    return np.unpackbits(np.frombuffer(zlib.decompress(bitmap), np.uint8), count=size).view(bool)


def arrived(records: pa.Table, now: datetime) -> pa.Table:
    return records.append_column("arrived", pa.repeat(pa.scalar(now, TIME), records.num_rows))


def keys_of(key_bytes: bytes) -> Keys:
    return np.frombuffer(key_bytes, "<u8")


def table_of(block: sa.Row[Any]) -> pa.Table:
    """Every row, duplicates included."""
    return _completed(BLOCKS[block.part].unpack(block.data), block.part, block.key_bytes)


def joined(group: Sequence[sa.Row[Any]]) -> tuple[pa.Table, Flags]:
    """Every row of some blocks of one part, and which of them count."""
    part, found = group[0].part, []
    for _, some in groupby(group, lambda block: bool(block.key_bytes)):
        key_bytes, encoded = zip(*map(attrgetter("key_bytes", "data"), some), strict=True)
        keys, stored = BytesIO(b"".join(key_bytes)), BLOCKS[part].unpack_runs(encoded)
        found += [_completed(each, part, keys.read(8 * len(each))) for each in stored]
    return pa.concat_tables(found), np.concatenate(list(map(active_rows, group)))


def _completed(stored: pa.Table, part: str, key_bytes: bytes) -> pa.Table:
    found = dict(zip(stored.column_names, stored.columns, strict=True))
    if key_bytes:
        found["key"] = pa.array(keys_of(key_bytes))
    schema = STORED[part]
    nulls = cache(partial(pa.nulls, len(stored)))  # absent columns of one type share their memory
    columns = [found[f.name] if f.name in found else nulls(f.type) for f in schema]
    return pa.Table.from_arrays(columns, schema=schema)


def active_table(block: sa.Row[Any]) -> pa.Table:
    """The rows that count."""
    table = table_of(block)
    return table if block.active == block.size else table.filter(active_rows(block))


def in_groups(
    db: sa.Connection, *conditions: sa.ColumnElement[bool], **parameters: object
) -> Iterator[Sequence[sa.Row[Any]]]:
    """The blocks that meet the conditions, oldest first, in groups that fit in memory."""
    listed = db.execute(_SIZES.where(*conditions), parameters).all()
    wanted, rows = [], 0
    for number, size in listed:
        wanted.append(number)
        rows += size + _LEAST_ROWS
        if rows >= ROWS or number == listed[-1].id:
            yield db.execute(_WITH_IDS, {"ids": wanted}).all()
            wanted, rows = [], 0


def each(db: sa.Connection, *conditions: sa.ColumnElement[bool]) -> Iterator[sa.Row[Any]]:
    return chain.from_iterable(in_groups(db, *conditions))


def tables(db: sa.Connection, name: YearId, part: str) -> Iterator[pa.Table]:
    """A year's clicks, predictions or records."""
    wanted = (of_year(blocks, name), blocks.c.part == part, blocks.c.active > 0)
    return map(active_table, each(db, *wanted))


def learners_by_year(db: sa.Connection, *which: sa.ColumnElement[bool]) -> dict[YearId, set[str]]:
    """The ids in some blocks, whether or not their events count."""
    found: dict[YearId, set[str]] = {}
    for block in each(db, *which):
        own = found.setdefault(YearId(block.course, block.year), set())
        for column in BLOCKS[block.part].unpack(block.data, ["learner"]).columns:
            own.update(pc.unique(column).drop_null().to_pylist())
    return found


def models(db: sa.Connection, name: YearId) -> set[str]:
    """The outside models that have predictions for a year, found without reading any."""
    wanted = (of_year(blocks, name), blocks.c.models.is_not(None), blocks.c.active > 0)
    listed = db.scalars(sa.select(blocks.c.models).where(*wanted).distinct())
    return {model for names in listed for model in names.split("\n")}


def records(db: sa.Connection, *names: YearId) -> pa.Table:
    """These years' records in one table, which may be empty."""
    parts = [table for name in names for table in tables(db, name, "records")]
    return pa.concat_tables(parts or [_NO_RECORDS])
