"""The one reader of tables as people save them: delimited text, workbooks and Parquet.

The header is the first row near the top that the caller recognises, whatever stands above it.
Rows are numbered as a spreadsheet shows them.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from consumers.files.source_file import SourceFile, UnknownFormatError
from consumers.tables import delimited, json_rows
from consumers.tables.grid import Grid
from consumers.tables.table import Chunk, Table
from trustcast import headings
from trustcast.headings import key

__all__ = ["Chunk", "Table", "find", "key", "read"]

_SHOWN_COLUMNS = 12


def read(source: Path | SourceFile, needs: Sequence[str]) -> Table:
    """The first table in a file that has the columns `needs`."""
    file = source if isinstance(source, SourceFile) else SourceFile(source)
    wanted = f"a table with the column{'s' * (len(needs) > 1)} {', '.join(needs)}"
    return find(file, lambda row: all(headings.find(row, [name]) for name in needs), wanted)[0]


def find(
    file: SourceFile,
    is_header: Callable[[list[str]], object],
    wanted: str,
    other_sheets: list[str] | None = None,
) -> list[Table]:
    """The recognised table of each sheet. `wanted` tells the user what the file should be."""
    found: dict[str, Table] = {}
    widest: list[str] = []
    names = set()
    for grid in _grids(file):
        names.add(grid.name)
        for number, row in enumerate(() if grid.name in found else grid.top):
            if is_header(row):
                found[grid.name] = Table(file, grid, number)
                break
            widest = max(widest, [cell.strip() for cell in row if cell.strip()], key=len)
    if found and other_sheets is not None:
        other_sheets += sorted(names - found.keys())
    if found:
        return list(found.values())
    if not widest:
        raise UnknownFormatError(f"{file} is empty")
    shown = ", ".join(repr(cell[:40]) for cell in islice(widest, _SHOWN_COLUMNS))
    raise UnknownFormatError(f"{file} is not {wanted}. Its columns seem to be {shown}")


def _grids(file: SourceFile) -> Iterator[Grid]:
    if file.head.startswith(b"PAR1"):
        from consumers.tables import parquet

        yield parquet.ParquetGrid(file)
    elif file.head.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        from consumers.tables import workbook

        yield from workbook.sheets(file)
    elif json_rows.recognises(file):
        yield json_rows.JsonGrid(file)
    else:
        yield from delimited.grids(file)
