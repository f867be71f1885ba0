"""A compact, exact encoding of typed values that hold arrays, for what can be worked out again.

It has no upgrades. Whatever is stored in it has a key that changes with the source of its type.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar

import msgspec
import numpy as np
import pyarrow as pa

from trustcast.store.serialization import TableFormat

T = TypeVar("T")


@dataclass(frozen=True)
class PackedFormat(Generic[T]):
    name: str
    type: type[T]

    def pack(self, value: T) -> bytes:
        encoded = msgspec.msgpack.encode(value, enc_hook=_plain)
        return self._envelope.pack(pa.table({"value": [encoded]}))

    def unpack(self, data: bytes) -> T:
        return self._decoder.decode(self._envelope.unpack(data)["value"][0].as_buffer())

    @cached_property
    def _envelope(self) -> TableFormat:
        return TableFormat(self.name, {"value": pa.large_binary()})

    @cached_property
    def _decoder(self) -> "msgspec.msgpack.Decoder[T]":
        return msgspec.msgpack.Decoder(self.type, dec_hook=_array)


def _plain(value: np.ndarray | np.generic) -> object:
    if isinstance(value, np.generic):
        return value.item()
    # The layout is kept, since sums round differently in another.
    order: Literal["F", "C"] = "F" if value.flags.fnc else "C"
    cells = value.ravel(order).tolist() if value.dtype == object else value.tobytes(order)
    return value.dtype.str, value.shape, order, cells


def _array(_: type, plain: Any) -> np.ndarray:
    dtype, shape, order, cells = plain
    flat = np.array(cells, object) if isinstance(cells, list) else np.frombuffer(cells, dtype)
    return flat.reshape(shape, order=order)
