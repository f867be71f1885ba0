"""A batch as events again, for a file or a topic. Reading them back gives the same batch."""

from collections.abc import Iterator
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from trustcast.events import ids, probabilities
from trustcast.events.batch import Batch, Refusal, YearId, sole_type

_ROWS = 2**16


def events(batch: Batch) -> Iterator[dict[str, Any]]:
    """Each event with the fields that it has. A click's id is one that has the same key."""
    return (event for table in tables(batch) for event in _events(table))


def _events(spelt: pa.Table) -> Iterator[dict[str, Any]]:
    for part in spelt.to_batches(_ROWS):
        for row in part.to_pylist():
            event = {name: value for name, value in row.items() if value is not None}
            if detail := event.pop("detail", None):
                fields = msgspec.json.decode(detail)
                event |= fields if event["type"] == "course" else {"attributes": fields}
            yield probabilities.gathered(event)


def refusals(name: YearId, table: pa.Table, reason: str) -> Iterator[Refusal]:
    """Checked events as refused ones. Of a click's or prediction's id, only the hash is known."""
    for event in _events(_spelt(name, table)):
        named = not event.get("id", ids.GIVEN).startswith(ids.GIVEN)
        when = f"at {event['time']}" if "time" in event else f"for week {event['week']}"
        which = f"id {event['id']}" if named else f"{event['type']} {when}"
        yield Refusal(f"{' '.join(name)}, {which}", reason, msgspec.json.encode(event))


def tables(batch: Batch) -> Iterator[pa.Table]:
    """The events of a batch whose rows all have ids, with times as ISO 8601 text."""
    for name, (clicks, records, predictions) in batch.years.items():
        yield from (_spelt(name, table) for table in (records, clicks, predictions) if len(table))


def _spelt(name: YearId, table: pa.Table) -> pa.Table:
    if kind := sole_type(table):
        given = ids.given_ids(pc.fill_null(table["key"], 0).to_numpy())
        columns = {"id": given, "type": pa.repeat(kind, table.num_rows)}
    else:
        columns = {"id": table["id"], "type": table["type"]}
    columns |= {field: pa.repeat(word, table.num_rows) for field, word in name._asdict().items()}
    columns["time"] = _iso(table["time"], pc.if_else(table["local"], "", "Z"))
    for field in table.column_names:
        if field not in (*columns, "key", "local") and table[field].null_count < table.num_rows:
            column = table[field]
            if pa.types.is_timestamp(column.type):
                column = _iso(column, "Z")
            is_label = pa.types.is_dictionary(column.type)
            columns[field] = column.cast(pa.string()) if is_label else column
    return pa.table(columns)


def _iso(times: pa.ChunkedArray, zone: pa.ChunkedArray | str) -> pa.ChunkedArray:
    spelt = pc.replace_substring(
        pc.replace_substring(times.cast(pa.string()), " ", "T"), ".000000", ""
    )
    return pc.binary_join_element_wise(spelt, zone, "")
