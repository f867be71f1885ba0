"""Validation, which every event passes: a raw table goes in, a checked batch comes out."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trustcast.arrays import Ints
from trustcast.events import ids, values
from trustcast.events.batch import CLICKS, Batch, Events, Refusal, YearId
from trustcast.events.by_year import EventsByYear
from trustcast.events.rules import FIELDS, TypedColumns

Place = Callable[[int], str]


def check(raw: pa.Table, place: Place) -> Batch:
    """Check a table with a column for each event field in use, as text or typed.

    `place` names a row, by its position in `raw`, for the user. A row may have no id: see
    `ids.Numbering`.
    """
    if not raw.num_rows:
        return Batch()
    typed = TypedColumns(raw)
    good = np.ones(typed.size, bool)
    good[list(typed.faults)] = False
    batch = Batch(refused=list(_refusals(raw, typed.faults, place)))
    if not good.any():
        return batch
    columns = typed.columns
    if "id" in columns:
        columns["key"] = ids.keys(columns["id"])
    is_click = typed.is_a("activity") & ~typed.has("days")
    is_prediction = typed.is_a("prediction")
    names, numbers = _years(columns, np.flatnonzero(good))
    parts, none = (~(is_click | is_prediction), is_click, is_prediction), Events()
    tables, sizes = [], []
    for own, empty in zip(parts, (none.records, none.clicks, none.predictions), strict=True):
        rows = np.flatnonzero(own & good)
        sizes.append(np.bincount(numbers[rows], minlength=len(names)))
        by_year = rows[numbers[rows].argsort(kind="stable")] if len(names) > 1 else rows
        tables.append(_table(columns, by_year, empty))
    batch.years = EventsByYear(names, tables, np.array(sizes))
    return batch


def check_each(events: Iterable[dict[str, Any]], place: Place = "event {}".format) -> Batch:
    """Check events that came as one mapping each."""
    return check(values.table_of(events, FIELDS), place)


def _refusals(raw: pa.Table, faults: dict[int, str], place: Place) -> Iterator[Refusal]:
    rows = sorted(faults)
    if rows:
        spelt = {n: values.text(raw[n].take(rows).combine_chunks()) for n in raw.column_names}
        for row, event in zip(rows, pa.table(spelt).to_pylist(), strict=True):
            stated = {name: value for name, value in event.items() if value is not None}
            yield Refusal(place(row), faults[row], msgspec.json.encode(stated))


def _years(columns: dict[str, pa.Array], rows: Ints) -> tuple[list[YearId], Ints]:
    """The years of some rows, and for every row the position of its year among them."""
    courses, years = (pc.dictionary_encode(columns[name]) for name in YearId._fields)
    course, year = (pc.fill_null(each.indices, 0).to_numpy() for each in (courses, years))
    count = len(years.dictionary)
    numbers = np.zeros(len(course), np.int32)
    numbers[rows], pairs = pd.factorize((course.astype(np.int64) * count + year)[rows], sort=True)
    words = courses.dictionary.take(pairs // count), years.dictionary.take(pairs % count)
    return list(map(YearId, *(each.to_pylist() for each in words))), numbers


def _table(columns: dict[str, pa.Array], rows: Ints, empty: pa.Table) -> pa.Table:
    if not len(rows):
        return empty
    schema = empty.schema
    together = (np.diff(rows) == 1).all()
    arrays, nulls = [], pa.nulls(len(rows), pa.struct(schema))  # its fields share their memory
    for field in schema:
        column = columns.get(field.name)
        if column is None:
            column = nulls.field(field.name)
        else:
            column = column.slice(rows[0], len(rows)) if together else column.take(rows)
            column = column.cast(field.type)
        if field.name == "count" and schema == CLICKS:
            column = pc.fill_null(column, 1) if column.null_count else column
        arrays.append(column)
    return pa.Table.from_arrays(arrays, schema=schema)
