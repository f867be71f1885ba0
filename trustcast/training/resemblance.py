"""How far a class resembles those whose history it borrows, by how its marks are spread.

What other courses teach about marks holds only for a class that is marked like one of them. How
much a class hands in is left out, since recalibration already corrects for that.
"""

from dataclasses import dataclass

import numpy as np

from trustcast.arrays import Floats
from trustcast.features import Features, peers
from trustcast.features.table import column
from trustcast.models.examples import Examples

_STAGES = np.linspace(0, 1, 21)  # of the progress through a course
_WINDOW = 0.1  # either side of a stage
_TOLERANCE = 0.1  # a spread this far outside the past ones, in usual spreads, keeps 61%


@dataclass(frozen=True)
class MarkSpreads:
    """The range of past classes' `peers.MARKS`, with a row for each stage."""

    low: Floats
    high: Floats

    @classmethod
    def of(cls, examples: Examples) -> "MarkSpreads":
        spreads, low, high = _spreads(examples.features), [], []
        for stage in _STAGES:
            distance = np.abs(examples.progress - stage)
            near = spreads[distance <= max(_WINDOW, distance.min())]
            low.append(near.min(axis=0))
            high.append(near.max(axis=0))
        return cls(np.array(low), np.array(high))

    def resemblance(self, features: Features, progress: float) -> float:
        """1 for a class inside the range, and nearer 0 the further outside it is."""
        stage, spreads = np.abs(_STAGES - progress).argmin(), _spreads(features[:1])
        outside = spreads - np.clip(spreads, self.low[stage], self.high[stage])
        return float(np.exp(-((outside / _TOLERANCE) ** 2).sum() / 2))


def _spreads(features: Features) -> Floats:
    return np.column_stack([column(features, name) for name in peers.MARKS])
