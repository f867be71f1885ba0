"""Parquet files. Their columns keep their types."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from consumers.files import source_file
from consumers.files.source_file import SourceFile
from consumers.tables.grid import CHUNK_ROWS, CellSelection
from trustcast import limits
from trustcast.arrays import Ints
from trustcast.errors import InputError

_CHUNK_BYTES = 2**28
_MAX_EXPANSION = 1000  # times the file's size
_MAX_ITEMS, _ITEMS_IN_A_ROW = (
    2**22,
    32,
)  # in the lists and maps of a group of rows; either is allowed


class ParquetGrid:
    def __init__(self, file: SourceFile) -> None:
        self.name, self._file = str(file), file
        with file.open() as stream:
            opened = parquet.ParquetFile(stream)
            self.top = [list(opened.schema_arrow.names)]
            self._types = dict(zip(self.top[0], opened.schema_arrow.types, strict=True))
            self._leaves = [column.path for column in opened.schema]
            about = opened.metadata
            packed = sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups))
        size = max(packed, about.num_rows * about.num_columns)  # a constant column packs to nothing
        source_file.check_unpacked_size(file, size, limits.UNPACKED_BYTES)

    def fetch(self, wanted: CellSelection) -> Iterator[tuple[pa.Table, Ints]]:
        """Texts are read as dictionaries, to see their size before they are expanded."""
        names = {name: self.top[0][at] for name, at in wanted.columns.items()}
        first, text_bytes = 1, 0
        allowed = max(limits.TEXT_BYTES, _MAX_EXPANSION * self._file.size)
        with self._file.open() as stream:
            reader = parquet.ParquetFile(stream, read_dictionary=self._leaves)
            for cells in self._batches(reader, sorted(set(names.values()))):
                cells.validate(full=True)
                size = sum(_text_bytes(cells[at]) for at in names.values())
                text_bytes += size
                if size > _CHUNK_BYTES or text_bytes > allowed:
                    raise InputError(f"{self.name} has columns whose texts are far too long")
                rows = np.arange(first, first + len(cells))
                first += len(cells)
                columns = {n: _expanded(cells[at], self._types[at]) for n, at in names.items()}
                yield pa.table(columns), rows

    def _batches(self, reader: parquet.ParquetFile, names: list[str]) -> Iterator[pa.RecordBatch]:
        """Arrow cannot join the dictionaries of a nested column across groups of rows."""
        nested = tuple(f"{name}." for name in names if pa.types.is_nested(self._types[name]))
        if not nested:
            yield from reader.iter_batches(2 * CHUNK_ROWS, columns=names)
            return
        leaves = [at for at, path in enumerate(self._leaves) if path.startswith(nested)]
        for number in range(reader.num_row_groups):
            group = reader.metadata.row_group(number)
            items = sum(group.column(at).num_values for at in leaves)
            if items > max(_MAX_ITEMS, _ITEMS_IN_A_ROW * group.num_rows):
                raise InputError(f"{self.name} has columns whose lists are far too long")
            yield from reader.iter_batches(2 * CHUNK_ROWS, [number], names)


def _text_bytes(column: pa.Array) -> int:
    """The names of a struct's fields count too, since each row may be spelt as JSON."""
    if pa.types.is_struct(column.type):
        names = sum(len(field.name) for field in column.type) * len(column)
        return names + sum(map(_text_bytes, column.flatten()))
    if pa.types.is_nested(column.type):
        return _text_bytes(column.values)
    if not pa.types.is_dictionary(column.type):
        return 0
    lengths = pc.binary_length(column.dictionary.cast(pa.string()))
    return int(pc.sum(lengths.take(column.indices)).as_py() or 0)


def _expanded(column: pa.Array, declared: pa.DataType) -> pa.Array:
    if pa.types.is_nested(column.type):
        return column.cast(declared)
    if not pa.types.is_dictionary(column.type):
        return column
    return column.dictionary.cast(pa.string()).take(column.indices)
