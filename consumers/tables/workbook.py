"""Excel and OpenDocument workbooks, through calamine, which holds a whole sheet in memory."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from consumers.files import source_file
from consumers.files.source_file import SourceFile
from consumers.tables import workbook_size
from consumers.tables.grid import TOP_ROWS, CellSelection, gather
from trustcast.arrays import Ints

_PANIC = "PanicException"  # of Rust code; it is no Exception, and cannot be imported


def sheets(file: SourceFile) -> Iterator["WorksheetGrid"]:
    workbook_size.check(file)
    with file.open() as stream:
        try:
            book = CalamineWorkbook.from_filelike(stream)
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            found = [book.get_sheet_by_name(name, load_merged_cells=False) for name in shown]
        except BaseException as error:
            if not isinstance(error, CalamineError) and type(error).__name__ != _PANIC:
                raise
            cause = error if isinstance(error, CalamineError) else "it is damaged"
            raise source_file.UnknownFormatError(
                f"{file} cannot be read as a workbook: {cause}"
            ) from None
    for sheet in found:
        if sheet.height:
            yield WorksheetGrid(
                f"{file}, sheet {sheet.name}" if len(found) > 1 else str(file), sheet
            )


class WorksheetGrid:
    def __init__(self, name: str, sheet: CalamineSheet) -> None:
        self.name, self._sheet = name, sheet
        self.top = [list(map(_as_text, row)) for row in islice(self._rows(), TOP_ROWS)]

    def _rows(self) -> Iterator[list[Any]]:
        return self._sheet.iter_rows(preserve_errors=True)

    def fetch(self, wanted: CellSelection) -> Iterator[tuple[pa.Table, Ints]]:
        rows = islice(enumerate(self._rows(), 1), wanted.header_row + 1, None)
        formatted = ((n, [c if type(c) is str else _as_text(c) for c in row]) for n, row in rows)
        return gather(formatted, wanted.columns)


def _as_text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    return str(getattr(cell, "value", cell))  # an error such as #REF! has a value
