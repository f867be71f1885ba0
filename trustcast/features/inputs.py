"""The enrolment attributes that a course names as inputs, as columns of numbers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from trustcast.arrays import Floats

_MAX_LEVELS = 12


@dataclass(frozen=True)
class InputEncoder:
    """Numbers are imputed with their median. Text is one-hot encoded, by its commonest values.

    >>> past = pd.DataFrame({"maths": ["12", None, 16], "track": ["day", "night", "day"]})
    >>> encoder = InputEncoder.fit(past)
    >>> encoder.encode(pd.DataFrame({"maths": [None], "track": ["night"]})).tolist()
    [[14.0, 0.0, 1.0]]
    """

    medians: tuple[tuple[str, float], ...]
    levels: tuple[tuple[str, tuple[str, ...]], ...]

    @classmethod
    def fit(cls, past: pd.DataFrame) -> "InputEncoder":
        medians, levels = {}, {}
        for name in past:
            stated = past[name].dropna()
            numbers = _numbers(stated).dropna()
            if 2 * len(numbers) > len(stated):
                medians[str(name)] = float(numbers.median())
            else:
                counts = stated.astype(str).value_counts().sort_index()
                levels[str(name)] = tuple(counts.nlargest(_MAX_LEVELS).index)
        return cls(tuple(medians.items()), tuple(levels.items()))

    def encode(self, attributes: pd.DataFrame) -> Floats:
        columns = [_numbers(attributes[name]).fillna(median) for name, median in self.medians]
        for name, levels in self.levels:
            columns += [attributes[name].astype(str) == level for level in levels]
        return np.array(columns, float).reshape(len(columns), len(attributes)).T


def _numbers(values: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(values.astype(str), errors="coerce").astype(float)
    return numbers.where(np.isfinite(numbers))
