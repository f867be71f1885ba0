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


class ParquetGrid:
    def __init__(self, file: SourceFile) -> None:
        self.name, self._file = str(file), file
        with file.open() as stream:
            opened = parquet.ParquetFile(stream)
            self.top = [list(opened.schema_arrow.names)]
            self._texts = [f.name for f in opened.schema_arrow if not pa.types.is_nested(f.type)]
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
            reader = parquet.ParquetFile(stream, read_dictionary=self._texts)
            for cells in reader.iter_batches(2 * CHUNK_ROWS, columns=sorted(set(names.values()))):
                cells.validate(full=True)
                size = sum(_text_bytes(cells[at]) for at in names.values())
                text_bytes += size
                if size > _CHUNK_BYTES or text_bytes > allowed:
                    raise InputError(f"{self.name} has columns whose texts are far too long")
                rows = np.arange(first, first + len(cells))
                first += len(cells)
                yield pa.table({name: _expanded(cells[at]) for name, at in names.items()}), rows


def _text_bytes(column: pa.Array) -> int:
    if not pa.types.is_dictionary(column.type):
        return 0
    lengths = pc.binary_length(column.dictionary.cast(pa.string()))
    return int(pc.sum(lengths.take(column.indices)).as_py() or 0)


def _expanded(column: pa.Array) -> pa.Array:
    if not pa.types.is_dictionary(column.type):
        return column
    return column.dictionary.cast(pa.string()).take(column.indices)
