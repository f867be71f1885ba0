"""Text with a separator between cells, streamed through Arrow's CSV reader."""

import csv
import io
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow

from consumers.files.source_file import BLOCK, SourceFile
from consumers.tables.ahead import ahead
from consumers.tables.grid import CHUNK_ROWS, LABEL, NULLS, TOP_ROWS, CellSelection, gather
from trustcast.arrays import Ints
from trustcast.errors import InputError
from trustcast.events.values import truths

SEPARATORS = ",;\t|:"
_BLOCK, _BLOCKS_AHEAD = 2**23, 10
# Cells, or None at the end, and the ragged rows that were met since the last block.
_Block = tuple[pa.RecordBatch | None, dict[int, str]]


def grids(file: SourceFile) -> Iterator["DelimitedGrid"]:
    """The file under each separator; the one that yields a known header is the right one."""
    return (DelimitedGrid(file, separator) for separator in SEPARATORS)


class DelimitedGrid:
    def __init__(self, file: SourceFile, separator: str) -> None:
        self.name, self._file, self._separator = str(file), file, separator

    @cached_property
    def top(self) -> list[list[str]]:
        return [row for row, _ in self._top]

    @cached_property
    def _top(self) -> list[tuple[list[str], int]]:
        """The first rows, each with the line on which it ends."""
        reader, rows = self._reader(io.StringIO(self._file.opening, newline="")), []
        with suppress(csv.Error):
            for row in islice(reader, TOP_ROWS):
                rows.append((row, reader.line_num))
        return rows

    def _reader(self, text: Iterable[str]) -> Any:
        return csv.reader(text, delimiter=self._separator, skipinitialspace=True)

    def fetch(self, wanted: CellSelection) -> Iterator[tuple[pa.Table, Ints]]:
        """Arrow needs a row below the header, and misses a quotation mark after a space."""
        bare = not any(self.top[wanted.header_row + 1 :]) and self._file.size < BLOCK
        spaced = f'{self._separator} "' in self._file.opening
        if bare or spaced:
            return self._by_row(wanted)
        width = self._width(wanted.header_row)
        return self._by_block(wanted, width, ahead(self._blocks(wanted, width), _BLOCKS_AHEAD))

    def _width(self, header_row: int) -> int:
        """The usual number of cells in a row: the header or the rows may end in empty ones."""
        header = self.top[header_row]
        named = max(at for at, cell in enumerate(header) if cell.strip()) + 1
        widths = Counter(
            len(row)
            for row in self.top[header_row + 1 :]
            if len(row) >= named and any(row) and not any(row[len(header) :])
        )
        return max(widths, key=widths.__getitem__, default=len(header))

    def _by_row(self, wanted: CellSelection) -> Iterator[tuple[pa.Table, Ints]]:
        width = self._width(wanted.header_row)

        def fitting(rows: Iterator[tuple[int, list[str]]]) -> Iterator[tuple[int, list[str]]]:
            for number, row in rows:
                if len(row) == width and not self._holds_rows(row[-1], width):
                    yield number, row
                else:
                    self._report_ragged(wanted, number, self._separator.join(row), width)

        with self._file.open_text() as text:
            rows = enumerate(self._reader(iter(lambda: text.readline(_BLOCK), "")), 1)
            yield from gather(fitting(islice(rows, wanted.header_row + 1, None)), wanted.columns)

    def _by_block(
        self, wanted: CellSelection, width: int, blocks: Iterable[_Block]
    ) -> Iterator[tuple[pa.Table, Ints]]:
        number, ragged = wanted.header_row + 2, dict[int, str]()
        for cells, met in blocks:
            ragged |= met
            if cells is None:
                break
            rows = np.arange(number, number + len(cells) + len(ragged))
            rows = rows[~np.isin(rows, list(ragged))][: len(cells)] if ragged else rows
            number = rows[-1] + 1 if len(rows) else number
            for row in [row for row in list(ragged) if row < number]:
                self._report_ragged(wanted, row, ragged.pop(row), width)
            self._check_quotes(cells[str(width - 1)], rows, width)
            yield pa.table({name: cells[str(at)] for name, at in wanted.columns.items()}), rows
        for row, text in ragged.items():
            self._report_ragged(wanted, row, text, width)

    def _blocks(self, wanted: CellSelection, width: int) -> Generator[_Block, None, None]:
        """Numbers are text from the first block in which Arrow cannot read one."""
        done = 0
        try:
            for block in self._parsed(wanted, width):
                yield block
                done += 1
        except InputError:
            if not wanted.numbers:
                raise
            yield from islice(self._parsed(wanted._replace(numbers=()), width), done, None)

    def _parsed(self, wanted: CellSelection, width: int) -> Iterator[_Block]:
        """Columns are named by position. Arrow may report ragged rows ahead of their block."""
        lines, ragged = self._top[wanted.header_row][1], dict[int, str]()
        kinds = dict.fromkeys(wanted.numbers, pa.float64()) | dict.fromkeys(wanted.labels, LABEL)
        types = {str(width - 1): pa.string()} | {
            str(at): kinds.get(name, pa.string()) for name, at in wanted.columns.items()
        }

        def note_ragged(row: Any) -> str:
            ragged[row.number - lines + wanted.header_row + 1] = row.text
            return "skip" if len(ragged) < CHUNK_ROWS else "error"

        read = arrow.ReadOptions(use_threads=False, block_size=_BLOCK, skip_rows=lines)
        read.column_names, read.encoding = list(map(str, range(width))), self._file.encoding
        parse = arrow.ParseOptions(delimiter=self._separator, invalid_row_handler=note_ragged)
        parse.newlines_in_values, parse.ignore_empty_lines = True, False
        convert = arrow.ConvertOptions(column_types=types, include_columns=list(types))
        convert.null_values, convert.strings_can_be_null = list(NULLS), True
        with self._file.open_for_arrow() as stream:
            try:
                reader = arrow.open_csv(stream, read, parse, convert)
                for cells in chain(reader, [None]):
                    yield cells, {row: ragged.pop(row) for row in list(ragged)}
            except pa.ArrowInvalid as error:
                if "straddl" not in str(error):
                    raise
                raise InputError(
                    f"{self.name} has a row that is over {_BLOCK // 2**20} MiB long, or a "
                    "quotation mark that is not closed"
                ) from None

    def _report_ragged(self, wanted: CellSelection, number: int, text: str, width: int) -> None:
        if self._holds_rows(text, width):
            raise InputError(f"{self.name}, row {number}: a quotation mark is not closed")
        if text.strip(f'{self._separator}" \t\xa0\x1a'):
            wanted.on_ragged(number, text)

    def _holds_rows(self, text: str, width: int) -> bool:
        """Whether a cell holds whole rows, as it does after a stray quotation mark."""
        later = text.splitlines()[1:]
        return width > 2 and any(line.count(self._separator) >= width - 1 for line in later)

    def _check_quotes(self, last: pa.Array, rows: Ints, width: int) -> None:
        if pa.types.is_floating(last.type):
            return
        data = getattr(last, "dictionary", last).buffers()[2].to_pybytes()
        if b"\n" in data or b"\r" in data:
            last = last.cast(pa.string())
            for at in np.flatnonzero(truths(pc.match_substring_regex(last, "[\r\n]"))):
                if self._holds_rows(last[at].as_py(), width):
                    raise InputError(f"{self.name}, row {rows[at]}: a quotation mark is not closed")
