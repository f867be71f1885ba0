"""What a run found about each model, in a year to which a school's own models send predictions."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from trustcast.results.alerts import Alert
from trustcast.trust.views import TRUST_KEYS, TRUST_VALUES

Truth = Literal["classes", "not_pass"]
NOT_PASS = ("not_pass", "pass")  # the risk first, so that one half is enough to be flagged
MODEL_TRUST = ("model", *TRUST_KEYS, *TRUST_VALUES)
# The scope of each kind of alert about an outside model.
ALERT_SCOPES = {"trust_drop": "overall", "data_gap": "predictions"}


@dataclass(frozen=True)
class Agreement:
    """How a week's predictions follow our beliefs: 1 is fully, and 0 no better than chance."""

    observed: float | None = None  # None for too few learners
    expected: float | None = None  # that of the reference weeks, under the same beliefs
    bound: float | None = None
    proven: bool = False  # whether it has been clearly better than chance in any week
    dropped: bool = False
    reference: tuple[int, ...] = ()  # of the weeks with no drop, the best ones and the last
    last_sound: float | None = None  # what was observed in the last of those


@dataclass(frozen=True)
class ModelRun:
    served: bool
    truth: Truth
    predicted: dict[str, int]  # learners by predicted class, in the order of the classes
    missed: int = 0  # learners for whom it sent nothing that could be used
    agreement: Agreement = Agreement()
    alerts: tuple[Alert, ...] = ()  # those that started or stopped in this run
    firing: tuple[Alert, ...] = ()

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(self.predicted)

    @property
    def learners(self) -> int:
        return sum(self.predicted.values())

    @property
    def coverage(self) -> float | None:
        return self.learners / everyone if (everyone := self.learners + self.missed) else None


def no_model_trust() -> pd.DataFrame:
    return _EMPTY.copy(deep=False)


_EMPTY = pd.DataFrame(columns=MODEL_TRUST)
