"""Trustcast's own events, one to a row."""

from collections.abc import Iterator, Mapping
from datetime import date

import pyarrow as pa

from consumers.options import Order
from consumers.tables import Part, Table, numbers
from consumers.tables.dates import Dates
from trustcast.events.batch import NUMBERS, Batch, Refusal
from trustcast.events.check import check
from trustcast.events.rules import FIELDS

_IDS = ("year", "learner", "assessment")
_DATES = ("time", "received", "start", "due")
_NUMBERS = (*NUMBERS, "weeks", "scale", "total_weight")
_LABELS = sorted(FIELDS - {"id", "time", "received"})


def recognises(keys: list[str]) -> bool:
    return {"type", "course", "year", "time"} <= set(keys)


def read(table: Table, order: Order | None) -> Iterator[Batch]:
    misfits: list[Refusal] = []
    for part, raw in fields(table, table.named(*sorted(FIELDS)), misfits, order):
        yield check(pa.table(raw), part.place)
    yield Batch(refused=misfits)


def fields(
    table: Table,
    columns: Mapping[str, int],
    misfits: list[Refusal],
    order: Order | None,
    around: date | None = None,
) -> Iterator[tuple[Part, dict[str, pa.Array]]]:
    """Columns named after the fields of events, with their dates and numbers made plain."""
    dates = Dates(table, {n: at for n, at in columns.items() if n in _DATES}, order, around)
    for part in table.parts(columns, labels=_LABELS, misfits=misfits):
        raw = {name: part[name] for name in columns}
        for name in filter(raw.__contains__, _IDS):
            raw[name] = part.ids(name)
        for name in filter(raw.__contains__, _DATES):
            raw[name] = dates.iso(part, name)
        for name in filter(raw.__contains__, _NUMBERS):
            raw[name] = numbers.plain(raw[name], part.place)
        yield part, raw
