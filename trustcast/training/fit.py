"""What training leaves behind, and where it can be kept between processes."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Protocol

from trustcast.models.estimator import OutcomeEstimator
from trustcast.models.next_work import NextWorkModel


@dataclass(frozen=True)
class Fit:
    """Parameters only. It must hold no row about a learner, because erasure does not search it."""

    estimator: OutcomeEstimator
    fold_models: tuple[OutcomeEstimator, ...]  # each trained without one fold of the examples
    next_work: NextWorkModel
    between_year_sd: float  # how far off a whole year's beliefs tend to be, in log-odds


class FitCache(Hashable, Protocol):
    """Fits by a key that covers their data and code. It may forget any of them."""

    def load(self, key: str) -> Fit | None: ...

    def save(self, key: str, fit: Fit) -> None: ...
