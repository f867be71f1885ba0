"""What the weekly step says. All of it can be stored, and read back for later weeks."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import pandas as pd

from trustcast.trust.weekly_predictions import WeeklyPredictions

PREDICTION_COLUMNS = ("grade", "grade_low", "grade_high", "trust")
TRUST_KEYS = ("week", "as_of_week", "view", "scope")
TRUST_VALUES = (
    "n", "accuracy", "precision", "level", "margin",
    "accuracy_low", "accuracy_high", "level_low", "level_high",
)  # fmt: skip
# The level that is usual at this point of the course, and the one below which an alert fires.
TRUST_GUIDES = ("expected_level", "alert_bound")


@dataclass(frozen=True)
class Alert:
    """An alert that starts or stops firing."""

    week: int
    kind: Literal["trust_drop", "data_gap"]
    scope: str  # a class, or a feed: submissions, marks or activity
    state: Literal["firing", "resolved"]
    message: str  # plain English, about no learner in particular
    facts: dict[str, Any] = field(default_factory=dict)  # JSON, to word it in other languages


@dataclass(frozen=True)
class Training:
    """What a run learnt from."""

    model: str
    version: str  # changes whenever the fit or its recalibration does
    rows: int
    learners: int
    borrowed: tuple[str, ...] = ()  # other courses whose history was used
    recalibration: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class WeeklyResult:
    """One run of one year.

    `predictions` has a row for each active learner: `learner`, `predicted`, `p_<class>`, the
    PREDICTION_COLUMNS, and `could_be`, the classes that hold the truth 90% of the time, joined by
    "|". With explanations it also has `why_<feature>` and `why_base`, which add up to `grade`, and
    `value_<feature>`.

    `trust` has the live rows of this week and the revised rows of every earlier one, with the
    columns TRUST_KEYS, TRUST_VALUES and TRUST_GUIDES; NaN is undefined.

    `memory` and `notes` are what later steps need. Each table in `memory` has a `learner` column,
    so that a learner can be erased; `notes` is JSON, with nothing about any one learner.
    """

    week: int
    predictions: pd.DataFrame
    trust: pd.DataFrame
    training: Training
    alerts: tuple[Alert, ...] = ()
    judged_week: int | None = None  # the earlier week whose revised levels the alerts looked at
    memory: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def indexed(self) -> WeeklyPredictions:
        return WeeklyPredictions.of(self.predictions)


@dataclass(frozen=True)
class Realised:
    """A closed year: the realised rows of every week, and each learner's `average` and `actual`."""

    trust: pd.DataFrame
    outcomes: pd.DataFrame
    notes: dict[str, Any] = field(default_factory=dict)
