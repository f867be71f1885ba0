"""CSV files that are safe to open in a spreadsheet."""

import csv
import io
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from trustcast.private_files import open_private

# What a spreadsheet would run. East Asian versions also run the full-width signs.
_FORMULA = r"^(\s*[=+@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}-]|[\t\r])"
_NEGATIVE_NUMBER = r"^-(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_NEEDS_QUOTES = r'[",\r\n]'


def write_csv(frame: pd.DataFrame, file: Path | IO[bytes]) -> None:
    """Write UTF-8 with no index. Numbers keep every digit, and what is undefined is empty.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    if isinstance(file, Path):
        with open_private(file) as opened:
            return write_csv(frame, opened)
    names = _as_text(pa.array([str(name) for name in frame.columns], pa.string())).to_pylist()
    header = io.StringIO()
    csv.writer(header).writerow(names)
    file.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")

    columns = [_cells(column) for _, column in frame.items()]
    quoted = any(_has(column, _NEEDS_QUOTES) for column in columns)
    options = pyarrow.csv.WriteOptions(
        include_header=False, batch_size=16_384, quoting_style="needed" if quoted else "none"
    )
    pyarrow.csv.write_csv(pa.table(columns, names=names), file, options)
    return None


def _cells(column: "pd.Series[float]") -> pa.Array:
    cells = pa.array(column, from_pandas=True)
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if pa.types.is_floating(cells.type):
        return pc.if_else(pc.is_finite(cells), cells.cast(pa.float64()), None)
    return _as_text(cells) if _has(cells, _FORMULA) else cells


def _has(cells: pa.Array, pattern: str) -> bool:
    is_text = pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)
    return is_text and bool(pc.any(pc.match_substring_regex(cells.unique(), pattern)).as_py())


def _as_text(texts: pa.Array) -> pa.Array:
    escaped = pc.replace_substring_regex(texts, _FORMULA, r"'\1", max_replacements=1)
    return pc.if_else(pc.match_substring_regex(texts, _NEGATIVE_NUMBER), texts, escaped)
