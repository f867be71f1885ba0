"""A file of anyone's predictions, read for an audit."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from consumers import tables
from consumers.files.source_file import SourceFile
from trustcast.errors import InputError
from trustcast.evaluation.columns import ColumnNames, Layout, is_header

if TYPE_CHECKING:
    import pandas as pd

    from trustcast.evaluation.predictions import Predictions

_WANTED = "a table of predictions, with columns such as predicted, p_pass and p_fail"


def read(
    path: Path, names: ColumnNames | None = None, compared: Sequence[str] = ()
) -> "tuple[pd.DataFrame, Predictions]":
    """Those of the `compared` columns that the file has, and the checked predictions.

    Learners are read only when there are columns to compare them by.
    """
    given = names or ColumnNames()
    table = tables.find(SourceFile(path), lambda row: is_header(row, given), _WANTED)[0]
    try:
        layout = Layout.of(table.header, given)
    except InputError as error:
        raise InputError(f"{table.name}: {error}") from None
    extra = table.named(*compared)
    roles = {role: at for role, at in layout.roles.items() if compared or role != "learner"}
    numeric = {*layout.probabilities.values(), *(at for r, at in roles.items() if r == "week")}
    wanted = {table.header[at]: at for at in (*roles.values(), *extra.values(), *numeric)}
    repeating = [name for name, at in wanted.items() if at not in layout.probabilities.values()]
    chunks = table.chunks(wanted, labels=repeating, numbers=list(wanted.keys() - repeating))
    import pandas as pd  # which takes as long as reading a million rows does meanwhile

    from trustcast.evaluation import checks

    chunk = table.joined(chunks, wanted)
    if not len(chunk):
        raise InputError(f"{table.name} has a header, but no predictions")
    columns = {
        at: pd.Series(
            chunk.numbers(name) if at in numeric else chunk.text(name).to_pandas(), copy=False
        )
        for name, at in wanted.items()
    }
    frame = pd.DataFrame({name: columns[at] for name, at in extra.items()}, copy=False)
    return frame, checks.check(layout, columns, chunk.place, also_used=compared)
