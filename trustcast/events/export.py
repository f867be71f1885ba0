"""A batch as events again, for a file or a topic. Reading them back gives the same batch."""

from collections.abc import Iterator
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from trustcast.events import ids
from trustcast.events.batch import Batch, Events, Refusal, YearId

_ROWS = 2**16


def events(batch: Batch) -> Iterator[dict[str, Any]]:
    """Each event with the fields that it has. A click's id is one that has the same key."""
    for table in tables(batch):
        for part in table.to_batches(_ROWS):
            for row in part.to_pylist():
                event = {name: value for name, value in row.items() if value is not None}
                if detail := event.pop("detail", None):
                    said = msgspec.json.decode(detail)
                    event |= said if event["type"] == "course" else {"attributes": said}
                yield event


def refusals(name: YearId, table: pa.Table, reason: str) -> Iterator[Refusal]:
    """Checked clicks or records as refused ones. Of a click's id, only the hash is known."""
    is_click = "type" not in table.column_names
    for event in events(Batch({name: Events(clicks=table) if is_click else Events(records=table)})):
        named = not event.get("id", ids.GIVEN).startswith(ids.GIVEN)
        which = f"id {event['id']}" if named else f"{event['type']} at {event['time']}"
        yield Refusal(f"{' '.join(name)}, {which}", reason, msgspec.json.encode(event))


def tables(batch: Batch) -> Iterator[pa.Table]:
    """The events of a batch whose rows all have ids, with times as ISO 8601 text."""
    for name, (clicks, records) in batch.years.items():
        if records.num_rows:
            yield _spelt(name, records, records["id"], records["type"])
        if clicks.num_rows:
            given = ids.given_ids(clicks["key"].to_numpy())
            yield _spelt(name, clicks, given, pa.repeat("activity", clicks.num_rows))


def _spelt(name: YearId, table: pa.Table, given: pa.Array, kinds: pa.Array) -> pa.Table:
    columns = {"id": given, "type": kinds}
    columns |= {field: pa.repeat(word, table.num_rows) for field, word in name._asdict().items()}
    columns["time"] = _iso(table["time"], pc.if_else(table["local"], "", "Z"))
    for field in table.column_names:
        if field not in (*columns, "key", "local") and table[field].null_count < table.num_rows:
            column = table[field]
            if pa.types.is_timestamp(column.type):
                column = _iso(column, "Z")
            columns[field] = column.cast(pa.string()) if field in ("learner", "kind") else column
    return pa.table(columns)


def _iso(times: pa.ChunkedArray, zone: pa.ChunkedArray | str) -> pa.ChunkedArray:
    spelt = pc.replace_substring(
        pc.replace_substring(times.cast(pa.string()), " ", "T"), ".000000", ""
    )
    return pc.binary_join_element_wise(spelt, zone, "")
