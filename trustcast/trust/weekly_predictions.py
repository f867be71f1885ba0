"""One week's predictions, arranged so that any few learners can be tallied on their own."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trustcast.arrays import Floats, Ints, Keys, Texts, take_rows
from trustcast.trust.tally import Tally

Columns = pd.DataFrame | Mapping[str, Any]


@dataclass(frozen=True)
class WeeklyPredictions:
    keys: pd.Index
    probabilities: Floats
    predicted: Ints

    @classmethod
    def of(cls, predictions: Columns) -> "WeeklyPredictions":
        probabilities = columns_of(predictions, "p_")
        learners = pd.Index(keys(predictions["learner"]))
        return cls(learners, probabilities, probabilities.argmax(axis=1))

    @classmethod
    def empty(cls, classes: int) -> "WeeklyPredictions":
        return cls(pd.Index(np.empty(0, np.uint64)), np.empty((0, classes)), np.empty(0, int))

    def rows(self, learners: Keys) -> Ints:
        """Where each learner stands, or -1. It is quickest if they are sorted."""
        ordered, rows = self._by_key
        at = ordered[:-1].searchsorted(learners)
        return np.where(ordered.take(at) == learners, rows.take(at), -1)

    def tally(self, learners: Keys, beliefs: Floats) -> Tally:
        """Tally those of the learners who were predicted, in time that depends on them alone."""
        rows = self.rows(learners)
        found = (rows >= 0).nonzero()[0]
        rows, beliefs = rows.take(found), beliefs.mT.take(found, axis=-1).mT
        return Tally.of(take_rows(self.probabilities, rows), beliefs, self.predicted.take(rows))

    @cached_property
    def _by_key(self) -> tuple[Keys, Ints]:
        """With a last entry for whoever is sorted after everyone."""
        learners = self.keys.to_numpy(np.uint64)
        order = learners.argsort()
        return np.append(learners[order], np.uint64(0)), np.append(order, -1)


def columns_of(table: Columns, prefix: str) -> Floats:
    """The columns whose names begin so, as one array."""
    names = (name for name in map(str, table) if name.startswith(prefix))
    return np.array([np.asarray(table[name]) for name in names]).T


def keys(learners: Texts | pd.Series) -> Keys:
    """Hashes of learners' ids, which are much quicker to look up."""
    return pd.util.hash_array(np.asarray(learners, object), categorize=False)
