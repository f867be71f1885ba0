"""What runs produce. All of it is stored, so field names are part of `store.formats`."""

from trustcast.results.alerts import Alert, Facts
from trustcast.results.run_state import Quality, RealisedState, RunState, WorkEvidence
from trustcast.results.weekly import (
    PREDICTION_COLUMNS,
    ExcludedYear,
    Realised,
    Training,
    WeeklyResult,
)
from trustcast.trust.views import TRUST_GUIDES, TRUST_KEYS, TRUST_VALUES

__all__ = [
    "PREDICTION_COLUMNS",
    "TRUST_GUIDES",
    "TRUST_KEYS",
    "TRUST_VALUES",
    "Alert",
    "ExcludedYear",
    "Facts",
    "Quality",
    "Realised",
    "RealisedState",
    "RunState",
    "Training",
    "WeeklyResult",
    "WorkEvidence",
]
