"""A table as Moodle downloads it in JSON: an array of sheets, each an array of rows."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
import pyarrow as pa

from consumers.files.source_file import SourceFile, read_document
from consumers.tables.grid import TOP_ROWS, CellSelection, gather
from trustcast.arrays import Ints
from trustcast.errors import InputError

_START = re.compile(r'\s*\[\s*\[\s*(\[\s*"|[{\]])')
_Row = dict[str, str | int | float | None] | list[Any]


def recognises(file: SourceFile) -> bool:
    return bool(_START.match(file.opening))


class JsonGrid:
    def __init__(self, file: SourceFile) -> None:
        self.name = str(file)
        try:
            sheets = msgspec.json.decode(read_document(file), type=list[list[_Row]])
        except (ValueError, RecursionError) as error:
            raise InputError(f"{file} cannot be read as a table in JSON: {error}") from None
        self._rows = [row for sheet in sheets for row in sheet if isinstance(row, dict)]
        if len(self._rows) < sum(map(len, sheets)):
            raise InputError(f"{file} is JSON whose rows have no headings: download it as CSV")
        self._header = list(self._rows[0]) if self._rows else []
        self.top = [self._header, *map(self._cells, self._rows[:TOP_ROWS])]

    def _cells(self, row: dict[str, Any]) -> list[str]:
        return ["" if (cell := row.get(name)) is None else str(cell) for name in self._header]

    def fetch(self, wanted: CellSelection) -> Iterator[tuple[pa.Table, Ints]]:
        return gather(enumerate(map(self._cells, self._rows), 1), wanted.columns)
