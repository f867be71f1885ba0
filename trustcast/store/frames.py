"""Rows of a query as a data frame, and back. pandas' own ways cost far more on small tables."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

Rows = Sequence[Sequence[Any]]


def columns(rows: Rows, names: Sequence[str], floats: Collection[str]) -> dict[str, np.ndarray]:
    """In the columns of `floats`, NULL becomes NaN."""
    values, other = (zip(*rows, strict=True), None) if rows else ([()] * len(names), object)
    return {
        name: np.array(each, float if name in floats else other)
        for name, each in zip(names, values, strict=True)
    }


def of(rows: Rows, names: Sequence[str], floats: Collection[str]) -> pd.DataFrame:
    return pd.DataFrame(columns(rows, names, floats))


def records(key: Mapping[str, Any], *frames: pd.DataFrame) -> list[dict[str, Any]]:
    """The frames side by side, with `key` in each row and None for NaN."""
    names = [name for frame in frames for name in frame.columns.tolist()]
    rows = np.hstack([frame.to_numpy(object) for frame in frames])
    rows[pd.isna(rows)] = None
    return [dict(zip(names, row, strict=True), **key) for row in rows.tolist()]
