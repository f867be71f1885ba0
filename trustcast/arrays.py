"""The kinds of array that pass between modules, and operations that keep them quick.

A table has many rows and few columns, so it is stored by column: NumPy is several times quicker
along its long side.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Keys = NDArray[np.uint64]
Times = NDArray[np.datetime64]
Texts = NDArray[np.object_]
_BLOCK_ROWS = 4096


def take_rows(table: NDArray[Any], rows: Ints | Flags) -> NDArray[Any]:
    """`table[rows]`, still stored by column."""
    chosen: NDArray[Any] = np.asarray(rows)
    return table.T.take(chosen.nonzero()[0] if chosen.dtype == bool else chosen, axis=-1).T


def blocks(count: int) -> Iterator[slice]:
    """That many rows in parts, each small enough for its tables to stay in the cache."""
    return (slice(start, start + _BLOCK_ROWS) for start in range(0, count, _BLOCK_ROWS))


def accumulate(operation: np.ufunc, table: NDArray[Any]) -> None:
    """`operation.accumulate` along each row, in place and a whole column at a time.

    >>> table = np.array([[1, 2, 3], [4, 5, 6]])
    >>> accumulate(np.add, table), table.tolist()
    (None, [[1, 3, 6], [4, 9, 15]])
    """
    for before, column in pairwise(table.T):
        operation(before, column, out=column)


def expit(log_odds: Floats) -> Floats:
    """SciPy has this and `logit`, but takes a tenth of a second to import."""
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-log_odds)))


def logit(probability: Floats | float) -> Floats:
    return np.asarray(np.log(probability / (1 - probability)))
