"""Trustcast's own events, one to a row."""

from collections.abc import Iterator, Mapping
from datetime import date

import pyarrow as pa

from consumers.common.options import DateOrder
from consumers.tables import Chunk, Table, numbers, probabilities
from consumers.tables.dates import DateParser
from trustcast import headings
from trustcast.events.batch import NUMBERS, TIMES, Batch, Refusal
from trustcast.events.check import check
from trustcast.events.rules import FIELDS

_IDS = ("year", "learner", "assessment", "category", "parent")
_NUMBERS = (*NUMBERS, "week", "weeks", "scale", "total_weight", "pass_mark")
_LABELS = sorted(FIELDS - {"id", "time", "received", "probabilities"})


def recognises(header: list[str]) -> bool:
    return all(headings.find(header, [name]) for name in ("type", "course", "year", "time"))


def read(table: Table, order: DateOrder | None) -> Iterator[Batch]:
    table.refuse_rows_above()
    ragged: list[Refusal] = []
    columns = table.named(*sorted(FIELDS))
    spread = "model" in columns and "probabilities" not in columns
    by_class = probabilities.columns(table) if spread else {}
    for chunk, raw in fields(table, columns | by_class, ragged, order):
        if by_class:
            raw["probabilities"] = probabilities.read(chunk, list(by_class))
        yield check(pa.table(raw), chunk.place)
    yield Batch(refused=ragged)


def fields(
    table: Table,
    columns: Mapping[str, int],
    ragged: list[Refusal],
    order: DateOrder | None,
    around: date | None = None,
) -> Iterator[tuple[Chunk, dict[str, pa.Array]]]:
    """Columns named after the fields of events, with their dates and numbers made plain."""
    dates = DateParser(table, {n: at for n, at in columns.items() if n in TIMES}, order, around)
    for chunk in table.chunks(columns, labels=_LABELS, ragged=ragged):
        raw = {name: chunk[name] for name in columns}
        for name in filter(raw.__contains__, _IDS):
            raw[name] = chunk.ids(name)
        for name in filter(raw.__contains__, TIMES):
            raw[name] = dates.iso(chunk, name)
        if "count" in raw:
            raw["count"] = numbers.ungrouped(raw["count"])
        for name in filter(raw.__contains__, _NUMBERS):
            raw[name] = numbers.plain(raw[name], chunk.place)
        yield chunk, raw
