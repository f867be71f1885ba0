"""Excel and OpenDocument workbooks, through calamine, which holds a whole sheet in memory."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, Any
from xml.parsers import expat

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from consumers.files import source_file
from consumers.files.source_file import SourceFile
from consumers.tables.grid import TOP_ROWS, Selection, gather
from trustcast import limits
from trustcast.arrays import Ints
from trustcast.errors import InputError

_OPEN_DOCUMENT = "content.xml"
_ROW = re.compile(rb"""row r=["'](\d{1,10})""")
_FAR_COLUMN = re.compile(rb""" r=["']([A-Z]{2,9})""")


def sheets(file: SourceFile) -> Iterator["WorksheetGrid"]:
    if file.head.startswith(b"PK"):
        _check_size(file)
    with file.open() as stream:
        try:
            book = CalamineWorkbook.from_filelike(stream)
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            found = [book.get_sheet_by_name(name, load_merged_cells=False) for name in shown]
        except CalamineError as error:
            raise source_file.UnknownFormatError(
                f"{file} cannot be read as a workbook: {error}"
            ) from None
    for sheet in found:
        if sheet.height:
            yield WorksheetGrid(
                f"{file}, sheet {sheet.name}" if len(found) > 1 else str(file), sheet
            )


def _check_size(file: SourceFile) -> None:
    """One stray cell in a far corner would make calamine ask for more memory than there is."""
    with source_file.zipped(file, limits.WORKBOOK_BYTES) as archive:
        cells = 0
        for name in archive.namelist():
            if "worksheets/" in name or name == _OPEN_DOCUMENT:
                with archive.open(name) as sheet:
                    cells += _open_extent(sheet) if name == _OPEN_DOCUMENT else _extent(sheet)
    if cells > limits.WORKBOOK_CELLS:
        raise InputError(f"{file} spans more than {limits.WORKBOOK_CELLS:,} cells: save it as CSV")


def _extent(sheet: IO[bytes]) -> int:
    rows, columns, block = 0, 26, b""
    while more := sheet.read(source_file.BLOCK):
        block = block[-32:] + more
        rows = max(rows, 0, *map(int, _ROW.findall(block)))
        for letters in set(_FAR_COLUMN.findall(block)):
            place = sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1]))
            columns = max(columns, place)
    return rows * columns


def _open_extent(content: IO[bytes]) -> int:
    """OpenDocument repeats rows and cells by a count. Empty ones at the end take no room."""
    row = column = rows = columns = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, rows, columns
        if tag == "table:table-row":
            row, column = row + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag.endswith("table-cell"):
            column += int(attributes.get("table:number-columns-repeated", 1))
            if any("value" in name for name in attributes):
                rows, columns = before[-1] + row, max(columns, column)
        elif tag == "table:table":
            before.append(rows)
            row = 0

    before, parser = [0], expat.ParserCreate()
    parser.StartElementHandler = start
    with suppress(expat.ExpatError, ValueError):  # calamine will say what is wrong
        parser.ParseFile(content)
    return rows * columns


class WorksheetGrid:
    def __init__(self, name: str, sheet: CalamineSheet) -> None:
        self.name, self._sheet = name, sheet
        self.top = [list(map(_as_text, row)) for row in islice(self._rows(), TOP_ROWS)]

    def _rows(self) -> Iterator[list[Any]]:
        return self._sheet.iter_rows(preserve_errors=True)

    def fetch(self, wanted: Selection) -> Iterator[tuple[pa.Table, Ints]]:
        rows = islice(enumerate(self._rows(), 1), wanted.header_row + 1, None)
        formatted = ((n, [c if type(c) is str else _as_text(c) for c in row]) for n, row in rows)
        return gather(formatted, wanted.columns)


def _as_text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    return str(getattr(cell, "value", cell))  # an error such as #REF! has a value
