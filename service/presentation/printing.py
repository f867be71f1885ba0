"""A table of results on standard output, for people or for programs."""

import sys
from collections.abc import Collection
from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # the command line imports this module for Format, and must start at once
    import pandas as pd


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


def show(table: "pd.DataFrame", form: Format, *, hidden: Collection[str] = ()) -> None:
    """Programs get every column and digit. People are spared `hidden` and empty columns."""
    if form is Format.CSV:
        from service.presentation.spreadsheet import write_csv

        sys.stdout.flush()
        write_csv(table, sys.stdout.buffer)
    elif form is Format.JSON:
        print(table.to_json(orient="records", double_precision=15))
    else:
        shown = table.drop(columns=list(hidden)).dropna(axis=1, how="all")
        columns = [_aligned(str(name), column) for name, column in shown.items()]
        print("\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True)))


def _aligned(name: str, column: "pd.Series") -> list[str]:
    numeric = column.dtype.kind in "iuf"
    fractional = column.dtype.kind == "f" and bool((column.dropna() % 1).any())
    spell = ("{:.3f}" if fractional else "{:.0f}").format if numeric else _printable
    values = zip(column.tolist(), column.isna().tolist(), strict=True)
    cells = [name, *("-" if missing else spell(value) for value, missing in values)]
    width = max(map(len, cells))
    return [cell.rjust(width) if numeric else cell.ljust(width) for cell in cells]


def _printable(text: str) -> str:
    """Users' text must not move the terminal's cursor."""
    return text if text.isprintable() else repr(text)[1:-1]
