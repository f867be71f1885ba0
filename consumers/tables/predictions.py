"""A model's predictions as the table that `audit` reads, with a row for each learner and week."""

from collections.abc import Iterator
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from consumers.tables import Table, probabilities
from trustcast.errors import InputError
from trustcast.evaluation.columns import ColumnNames, Layout
from trustcast.events.batch import Batch, Refusal, YearId
from trustcast.events.check import check

NAME = "a table of predictions"
_NEEDED = ("learner", "week")


def recognises(header: list[str]) -> bool:
    with suppress(InputError):
        return set(_NEEDED) <= Layout.of(header, ColumnNames()).roles.keys()
    return False


def read(table: Table, model: str, year: YearId | None) -> Iterator[Batch]:
    """`model` and `year` stand in for columns that the table lacks.

    A row's id is made of its model, week and learner, so that a later file corrects it.
    """
    table.refuse_rows_above()
    roles = Layout.of(table.header, ColumnNames()).roles
    columns = {name: roles[name] for name in (*_NEEDED, *YearId._fields) if name in roles}
    columns |= table.named("model")
    defaults = {"type": "prediction", "model": model} | (year._asdict() if year else {})
    if missing := [name for name in YearId._fields if name not in columns | defaults]:
        raise InputError(
            f"{table.name} is {NAME}, which does not say what course it is of. Add the column "
            f"{' and '.join(missing)}, or put it beside one course file"
        )
    by_class, ragged = probabilities.columns(table), list[Refusal]()
    for chunk in table.chunks(columns | by_class, labels=list(columns), ragged=ragged):
        raw = {name: pa.repeat(word, len(chunk)) for name, word in defaults.items()}
        raw |= {
            name: (chunk.text if name in ("course", "model") else chunk.ids)(name)
            for name in columns
        }
        parts = (raw[name].cast(pa.string()) for name in ("model", "week", "learner"))
        raw["id"] = pc.binary_join_element_wise("prediction", *parts, "/")
        raw["probabilities"] = probabilities.read(chunk, list(by_class))
        yield check(pa.table(raw), chunk.place)
    yield Batch(refused=ragged)
