"""A file of anyone's predictions, read for an audit."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from consumers import tables
from trustcast.errors import InputError
from trustcast.evaluation import checks
from trustcast.evaluation.predictions import Predictions

_KEYS = ("predicted", "actual", "week", "course", "year")


def read(path: Path, more: Sequence[str] = ()) -> tuple[pd.DataFrame, Predictions]:
    """The columns that an audit needs and those of `more` that the file has, then checked."""
    table = tables.read(path, ["predicted"])
    columns = table.columns({name: [tables.key(name)] for name in (*_KEYS, *more)})
    labels = [name for name in columns if name != "week"]
    for place, name in enumerate(map(checks.column_name, table.header)):
        if name.startswith("p_") and columns.setdefault(name, place) != place:
            raise InputError(f"{table.name} has two columns named {name}")
    try:
        checks.class_names(columns)
    except InputError as error:
        raise InputError(f"{table.name}: {error}") from None
    part = table.whole(columns, labels=[*labels, "week"])
    if not len(part):
        raise InputError(f"{table.name} has a header, but no predictions")
    cells = {
        name: part.text(name).to_pandas() if name in labels else part.numbers(name)
        for name in columns
    }
    frame = pd.DataFrame(cells, copy=False)
    return frame, checks.read(frame, part.place)
