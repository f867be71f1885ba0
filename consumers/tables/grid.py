"""A file seen as rows and columns, before its header is known."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trustcast.arrays import Ints

TOP_ROWS = 40
CHUNK_ROWS = 2**16
NULLS = ("\\N", "NULL")  # as databases write an empty cell
LABEL = pa.dictionary(pa.int32(), pa.string())


class CellSelection(NamedTuple):
    """Which cells to fetch from below the header."""

    header_row: int  # counted from 0
    columns: Mapping[str, int]  # a name for each column's position
    labels: Sequence[str]  # those with few distinct values, which may come dictionary-encoded
    on_ragged: Callable[[int, str], None]  # called for each row that has too many or too few cells
    numbers: Sequence[str] = ()  # those of which some rows may come as numbers already


class Grid(Protocol):
    name: str

    @property
    def top(self) -> list[list[str]]:
        """The first rows."""

    def fetch(self, wanted: CellSelection) -> Iterator[tuple[pa.Table, Ints]]:
        """Some rows at a time, with their numbers in the file."""


def gather(
    rows: Iterable[tuple[int, Sequence[str]]], columns: Mapping[str, int]
) -> Iterator[tuple[pa.Table, Ints]]:
    """Numbered rows as columns."""
    rows = iter(rows)
    while some := list(islice(rows, CHUNK_ROWS)):
        cells = {name: pa.array([row[at] for _, row in some]) for name, at in columns.items()}
        cells = {n: pc.if_else(pc.is_in(c, pa.array(NULLS)), None, c) for n, c in cells.items()}
        yield pa.table(cells), np.array([number for number, _ in some])
