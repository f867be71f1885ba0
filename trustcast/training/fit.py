"""What training leaves behind, and where it can be kept between processes."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Protocol

from trustcast.models.estimator import OutcomeEstimator
from trustcast.models.network import Network
from trustcast.models.next_work import NextWorkModel
from trustcast.risks.model import RiskFit
from trustcast.training.resemblance import MarkSpreads
from trustcast.training.validation import WeeklyValidation


@dataclass(frozen=True)
class Fit:
    """Parameters only. It must hold no row about a learner, because erasure does not search it."""

    estimator: OutcomeEstimator
    fold_models: tuple[OutcomeEstimator, ...]  # each trained without one fold of the examples
    next_work: NextWorkModel
    between_year_sd: float  # how far off a whole year's beliefs tend to be, in log-odds
    risks: RiskFit
    validation: WeeklyValidation
    rows: int  # how many real examples it was trained on
    spreads: MarkSpreads | None = None  # of those examples, if any were borrowed

    def on_starter(self, starter: tuple[Network, ...]) -> "Fit":
        """With these as the starter's networks. A fit is saved with none, as all share them."""
        ensemble, *folds = (
            replace(each, starter=starter) for each in (self.estimator, *self.fold_models)
        )
        return replace(self, estimator=ensemble, fold_models=tuple(folds))


class FitCache(Hashable, Protocol):
    """Fits by a key that covers their data and code. It may forget any of them."""

    def load(self, key: str) -> Fit | None: ...

    def save(self, key: str, fit: Fit) -> None: ...
