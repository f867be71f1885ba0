"""The access log as a table, for a terminal or a spreadsheet."""

from collections.abc import Sequence

import pandas as pd

from trustcast.store.access_log.reading import Row


def as_table(rows: Sequence[Row]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=list(Row._fields), dtype=object)
    table["at"] = [f"{row.at:%Y-%m-%dT%H:%M:%SZ}" for row in rows]
    return table.astype(dict.fromkeys(Row._fields, "string") | {"learners": "Int64"})
