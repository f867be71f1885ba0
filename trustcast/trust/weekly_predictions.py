"""One week's predictions, arranged so that any few learners can be tallied on their own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from trustcast.arrays import Floats, Ints, Keys, Texts
from trustcast.trust.tally import Tally

Columns = pd.DataFrame | Mapping[str, Any]


@dataclass(frozen=True)
class WeeklyPredictions:
    keys: pd.Index
    probabilities: Floats
    predicted: Ints

    @classmethod
    def of(cls, predictions: Columns) -> "WeeklyPredictions":
        names = (name for name in predictions if str(name).startswith("p_"))
        probabilities = np.column_stack([np.asarray(predictions[name]) for name in map(str, names)])
        learners = pd.Index(keys(predictions["learner"]))
        return cls(learners, probabilities, probabilities.argmax(axis=1))

    @classmethod
    def empty(cls, classes: int) -> "WeeklyPredictions":
        return cls(pd.Index(np.empty(0, np.uint64)), np.empty((0, classes)), np.empty(0, int))

    def tallies(self, learners: pd.Index, *beliefs: Floats) -> list[Tally]:
        """Tally those of the learners who were predicted, in time that depends on them alone."""
        rows = self.keys.get_indexer(learners)
        found = np.flatnonzero(rows >= 0)
        probabilities, predicted = (
            self.probabilities.take(rows[found], axis=0),
            self.predicted[rows[found]],
        )
        return [Tally.of(probabilities, each.take(found, axis=0), predicted) for each in beliefs]


def keys(learners: Texts | pd.Series) -> Keys:
    """Hashes of learners' ids, which are much quicker to look up."""
    return pd.util.hash_array(np.asarray(learners, object), categorize=False)
