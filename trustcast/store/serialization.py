"""Tables as bytes: Arrow's file format, compressed with Zstandard."""

from collections.abc import Sequence

import pandas as pd
import pyarrow as pa

_OPTIONS = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)


def pack(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, table.schema, options=_OPTIONS) as writer:
        writer.write_table(table.combine_chunks())
    return bytes(sink.getvalue())


def column_names(data: bytes) -> list[str]:
    return list(pa.ipc.open_file(data).schema.names)


def unpack(data: bytes, columns: Sequence[str] | None = None) -> pa.Table:
    """The table, or those of `columns` that it has."""
    wanted = None
    if columns is not None:
        names = column_names(data)
        wanted = [names.index(name) for name in columns if name in names]
    options = pa.ipc.IpcReadOptions(included_fields=wanted, use_threads=False)
    return pa.ipc.open_file(data, options=options).read_all()


def pack_frame(frame: pd.DataFrame) -> bytes:
    return pack(pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata())


def unpack_frame(data: bytes, columns: Sequence[str] | None = None) -> pd.DataFrame:
    frame: pd.DataFrame = unpack(data, columns).to_pandas()
    return frame
