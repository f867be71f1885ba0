"""Versioned encodings: tables as Arrow files or, if short, MessagePack; typed values as JSON.

A reader refuses a version that it does not know, and any field or column that is missing or
unknown. `formats` declares the formats themselves.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, groupby, islice
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
from msgspec import inspect

from trustcast.arrays import Ints
from trustcast.errors import StoredFormatError

T = TypeVar("T")
# Names, a function that picks them from those stored, or None for all.
Columns = Sequence[str] | Callable[[list[str]], list[str]] | None
_Check = Callable[[Any], object]
_COMPRESSED = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
_PLAIN = pa.ipc.IpcWriteOptions(use_threads=False)
_COMPRESS_FROM = 4096  # bytes for each column; below it, compression costs time and saves little
_HEADER = b"trustcast"  # the key in the Arrow schema's metadata
# An Arrow file costs as much to write as this many rows do in MessagePack, and a kilobyte more.
_SHORT_ROWS = 128
_SHORT = b"\x92"  # how MessagePack opens a pair: here the header with the names, and the rows
_encode = msgspec.msgpack.Encoder().encode
_decode_short = msgspec.msgpack.Decoder(tuple[tuple[bytes, list[str]], msgspec.Raw]).decode
_decode_rows = msgspec.msgpack.Decoder(list[tuple[Any, ...]]).decode


class _Header(msgspec.Struct, forbid_unknown_fields=True):
    format: str
    version: int
    all_null: list[str]  # columns that are left out because they hold no value


@dataclass(frozen=True)
class TableFormat:
    """A table's columns. To add one, list it in `columns` and, with the next version, in `added`.

    A table written before a column was added reads without it.
    """

    name: str
    columns: Mapping[str, pa.DataType]
    optional: Mapping[str, pa.DataType] = field(default_factory=dict)
    prefixes: tuple[str, ...] = ()  # of columns of floats, one for each class or feature group
    added: Mapping[str, int] = field(default_factory=dict)  # the version that added a column
    sparse: bool = False  # whether columns with no value are left out
    _checked: set[tuple[Any, ...]] = field(default_factory=set, init=False, compare=False)
    _schemas: dict[tuple[Any, ...], pa.Schema] = field(
        default_factory=dict, init=False, compare=False
    )

    @property
    def version(self) -> int:
        return max(self.added.values(), default=1)

    def pack(self, table: pa.Table) -> bytes:
        """Encode a table. Any added column that it lacks is written as null."""
        schema, arrays = self._stored(table)
        batch = pa.RecordBatch.from_arrays(arrays, schema=schema)
        is_small = batch.get_total_buffer_size() < _COMPRESS_FROM * len(arrays)
        sink = pa.BufferOutputStream()
        with pa.ipc.new_file(sink, schema, options=_PLAIN if is_small else _COMPRESSED) as writer:
            writer.write_batch(batch)
        return bytes(sink.getvalue().to_pybytes())

    def pack_runs(self, table: pa.Table, sizes: Ints) -> list[bytes]:
        """Encode each run of a table's rows on its own. Its columns must all have stated types."""
        is_short = sizes <= _SHORT_ROWS
        rows: Iterator[tuple[Any, ...]] = iter(())
        heading = None
        if is_short.any():
            short = table if is_short.all() else table.filter(is_short.repeat(sizes))
            schema, arrays = self._stored(short)
            heading = msgspec.Raw(_encode((schema.metadata[_HEADER], schema.names)))
            rows = zip(*map(_cells, arrays), strict=True)
        return [
            _encode((heading, list(islice(rows, size))))
            if size <= _SHORT_ROWS
            else self.pack(table.slice(end - size, size))
            for size, end in zip(sizes.tolist(), sizes.cumsum().tolist(), strict=True)
        ]

    def _stored(self, table: pa.Table) -> tuple[pa.Schema, list[pa.Array]]:
        columns, rows = dict(zip(table.column_names, table.columns, strict=True)), len(table)
        if lacking := [n for n in self.added if n in self.columns and n not in columns]:
            columns |= dict.fromkeys(lacking, pa.chunked_array([pa.nulls(rows)]))
        kept = {n: c for n, c in columns.items() if not self.sparse or c.null_count < rows}
        schema = self._schema(tuple(columns), tuple(kept), tuple(c.type for c in kept.values()))
        return schema, list(map(_copied, kept.values(), schema.types))

    def _schema(
        self, names: tuple[str, ...], kept: tuple[str, ...], types: tuple[pa.DataType, ...]
    ) -> pa.Schema:
        """The stored schema, with its header, of a table that has values in `kept`."""
        stored = tuple(self._type_of(n) or kind for n, kind in zip(kept, types, strict=True))
        shape = (names, kept, tuple(kind.id for kind in stored))
        if shape not in self._schemas:
            self._check_columns(names, self.version)
            all_null = [name for name in names if name not in kept]
            header = msgspec.json.encode(_Header(self.name, self.version, all_null))
            self._schemas[shape] = pa.schema(zip(kept, stored, strict=True), {_HEADER: header})
        return self._schemas[shape]

    def column_names(self, data: bytes) -> list[str]:
        """The columns that `unpack` gives, once the header and the names have been checked."""
        if data.startswith(_SHORT):
            (header, names), _ = _decode_short(data)
        else:
            schema = pa.ipc.open_file(data).schema
            names, header = schema.names, (schema.metadata or {}).get(_HEADER, b"")
        if (checked := (header, *names)) not in self._checked:
            self._check_header(header, names)
            self._checked.add(checked)
        return list(names)

    def unpack(self, data: bytes, columns: Columns = None) -> pa.Table:
        """The table, or those of `columns` that it holds. Each must be one of the format's."""
        names, wanted = self.column_names(data), None
        if columns is not None:
            columns = columns(names) if callable(columns) else columns
            self._check_known(columns)
            wanted = [names.index(name) for name in columns if name in names]
            if not wanted:
                return pa.table({})  # Arrow takes an empty selection for all
        if data.startswith(_SHORT):
            return self._from_rows([data], names, sorted(wanted or range(len(names))))
        options = pa.ipc.IpcReadOptions(included_fields=wanted, use_threads=False)
        return pa.ipc.open_file(data, options=options).read_all().replace_schema_metadata()

    def unpack_runs(self, encoded: Iterable[bytes]) -> Iterator[pa.Table]:
        """All their rows in order. Short runs with the same columns come as one table."""
        for names, alike in groupby(
            encoded, lambda e: e.startswith(_SHORT) and self.column_names(e)
        ):
            if names:
                yield self._from_rows(alike, names, range(len(names)))
            else:
                yield from map(self.unpack, alike)

    def _from_rows(
        self, runs: Iterable[bytes], names: list[str], wanted: Iterable[int]
    ) -> pa.Table:
        rows = chain.from_iterable(_decode_rows(_decode_short(run)[1]) for run in runs)
        cells = list(zip(*rows, strict=True))
        return pa.table({names[at]: pa.array(cells[at], self._type_of(names[at])) for at in wanted})

    def pack_frame(self, frame: pd.DataFrame) -> bytes:
        """Floats are taken out at once, as pandas is slow to give columns one by one."""
        selected = frame.select_dtypes("float64")
        floats = dict(zip(selected.columns.tolist(), selected.to_numpy().T, strict=True))
        names = frame.columns.tolist()
        arrays = [pa.array(floats[n] if n in floats else frame[n], from_pandas=True) for n in names]
        return self.pack(pa.table(arrays, names))

    def unpack_frame(self, data: bytes, columns: Sequence[str] | None = None) -> pd.DataFrame:
        frame: pd.DataFrame = self.unpack(data, columns).to_pandas(use_threads=False)
        return frame

    def _check_header(self, text: bytes, names: Sequence[str]) -> None:
        try:
            header = msgspec.json.decode(text, type=_Header)
        except msgspec.DecodeError:
            raise StoredFormatError(self.name, "it does not state its format") from None
        if header.format != self.name:
            raise StoredFormatError(self.name, f"it is in the format of {header.format}")
        _check_version(self.name, header.version, self.version)
        self._check_columns([*names, *header.all_null], header.version)

    def _type_of(self, name: str) -> pa.DataType | None:
        return self.columns.get(name, self.optional.get(name))

    def _check_known(self, names: Collection[str]) -> None:
        for name in names:
            if self._type_of(name) is None and not name.startswith(self.prefixes):
                raise StoredFormatError(self.name, f"the column `{name}` is unknown")

    def _check_columns(self, names: Collection[str], version: int) -> None:
        self._check_known(names)
        for name in self.columns:
            if name not in names and self.added.get(name, 1) <= version:
                raise StoredFormatError(self.name, f"the column `{name}` is missing")


@dataclass(frozen=True)
class DocumentFormat(Generic[T]):
    """A typed value as JSON. To change the type, append a function to `upgrades`.

    The nth function turns the plain data of version n into those of version n + 1.
    """

    name: str
    type: type[T]
    upgrades: tuple[Callable[[Any], Any], ...] = ()

    @property
    def version(self) -> int:
        return len(self.upgrades) + 1

    def dump(self, value: T) -> dict[str, Any]:
        data = msgspec.to_builtins(value, enc_hook=lambda array: array.tolist())
        return {"version": self.version, "data": data}

    def load(self, document: Any) -> T:
        if not isinstance(document, dict) or document.keys() != {"version", "data"}:
            raise StoredFormatError(self.name, "it does not state its version")
        _check_version(self.name, document["version"], self.version)
        data = document["data"]
        for upgrade in self.upgrades[document["version"] - 1 :]:
            data = upgrade(data)
        try:
            value = msgspec.convert(data, self.type, dec_hook=lambda _, x: np.array(x, float))
        except msgspec.ValidationError as error:
            raise StoredFormatError(self.name, str(error)) from None
        self._check_fields(data)
        return value

    @cached_property
    def _check_fields(self) -> _Check:
        """Conversion drops unknown fields and fills in defaults; here both are errors."""
        return self._checker(inspect.type_info(self.type)) or (lambda _: None)

    def _checker(self, kind: inspect.Type) -> _Check | None:
        """None for a type that holds no fields."""
        match kind:
            case inspect.DataclassType() | inspect.TypedDictType():
                return self._fields_checker(kind)
            case inspect.DictType() if of_value := self._checker(kind.value_type):
                return lambda data: list(map(of_value, data.values()))
            case inspect.CollectionType() if of_item := self._checker(kind.item_type):
                return lambda data: list(map(of_item, data))
            case inspect.UnionType() if checks := list(
                filter(None, map(self._checker, kind.types))
            ):
                return lambda data: data is None or [check(data) for check in checks]
        return None

    def _fields_checker(self, kind: inspect.DataclassType | inspect.TypedDictType) -> _Check:
        names = {each.name for each in kind.fields}
        nested = {each.name: check for each in kind.fields if (check := self._checker(each.type))}

        def check_fields(data: dict[str, Any]) -> None:
            for name in sorted(data.keys() ^ names):
                if name in data or isinstance(kind, inspect.DataclassType):
                    fault = "unknown" if name in data else "missing"
                    raise StoredFormatError(self.name, f"the field `{name}` is {fault}")
            for name in nested.keys() & data.keys():
                nested[name](data[name])

        return check_fields


def _cells(column: pa.Array) -> list[Any]:
    plain = column.view(pa.int64()) if pa.types.is_timestamp(column.type) else column
    return list(plain.to_pylist())


def _copied(column: pa.ChunkedArray, kind: pa.DataType) -> pa.Array:
    """Arrow writes a slice with some bytes that lie beyond it, which may be another learner's."""
    chunks = (column if column.type == kind else column.cast(kind)).chunks
    return pa.concat_arrays(chunks or [pa.array([], kind)])


def _check_version(name: str, found: Any, latest: int) -> None:
    if found not in range(1, latest + 1):
        raise StoredFormatError(
            name, f"it has version {found}, and this Trustcast knows versions up to {latest}"
        )
