"""Columns such as `p_pass` and `p_fail`, read as the `probabilities` of predictions."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from consumers.tables import Chunk, Table
from trustcast.errors import InputError
from trustcast.evaluation.columns import UNNAMED, by_class

_PREFIX = "p_"


def columns(table: Table) -> dict[str, int]:
    """The position of each class's column, under the name `p_<class>`."""
    found = by_class(table.header)
    if UNNAMED in found:
        heading = table.header[found[UNNAMED][0]]
        raise InputError(f"{table.name}: `{heading}` names no class: call it `p_<class>`")
    for first, *others in found.values():
        if others:
            raise InputError(f"{table.name} has two columns named {table.header[first]}")
    return {_PREFIX + name: positions[0] for name, positions in found.items()}


def read(chunk: Chunk, names: Sequence[str]) -> pa.Array:
    """Of two classes one column is enough: the other class of `x` is `not_x`."""
    values = {name.removeprefix(_PREFIX): chunk.numbers(name) for name in names}
    if len(values) == 1:
        ((name, lone),) = values.items()
        values[name.removeprefix("not_") if name.startswith("not_") else f"not_{name}"] = 1 - lone
    empty = np.isnan(list(values.values())).all(axis=0)
    fields = [pa.array(each, from_pandas=True) for each in values.values()]
    return pa.StructArray.from_arrays(fields, list(values), mask=pa.array(empty))
