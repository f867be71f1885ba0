"""The results of a weekly run and of a closed year."""

from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from trustcast.results.alerts import Alert
from trustcast.results.run_state import RealisedState, RunState
from trustcast.trust.weekly_predictions import WeeklyPredictions

PREDICTION_COLUMNS = ("grade", "grade_low", "grade_high", "trust")


@dataclass(frozen=True)
class ExcludedYear:
    """A year that is not learnt from, because its stated outcomes contradict its marks."""

    course: str
    year: str
    reason: str

    def __str__(self) -> str:
        return (
            f"{self.course} {self.year} is not learnt from: {self.reason}. "
            "Correct its `outcome` events, or its `scale`."
        )


@dataclass(frozen=True)
class Training:
    """What a run learnt from."""

    model: str
    version: str  # changes whenever the fit or its recalibration does
    rows: int
    learners: int
    borrowed: tuple[str, ...] = ()  # other courses whose history was used
    recalibration: dict[str, float] = field(default_factory=dict)
    excluded: tuple[ExcludedYear, ...] = ()


@dataclass(frozen=True)
class WeeklyResult:
    """One run of one year.

    `predictions` has a row for each active learner: `learner`, `predicted`, `p_<class>`, the
    PREDICTION_COLUMNS, and `could_be`, the classes that hold the truth 90% of the time, joined by
    "|". With explanations it also has `why_<feature>` and `why_base`, which add up to `grade`, and
    `value_<feature>`.

    `trust` has the live rows of this week and the revised rows of every earlier one, with the
    columns TRUST_KEYS, TRUST_VALUES and TRUST_GUIDES; NaN is undefined.

    `memory` and `state` are what later steps need. Each table in `memory` has a `learner` column,
    so that a learner can be erased.
    """

    week: int
    predictions: pd.DataFrame
    trust: pd.DataFrame
    training: Training
    state: RunState
    alerts: tuple[Alert, ...] = ()  # those that started or stopped in this run
    firing: tuple[Alert, ...] = ()  # all that fire after it, as worded now; `week` is their first
    judged_week: int | None = None  # the earlier week whose revised levels the alerts looked at
    memory: dict[str, pd.DataFrame] = field(default_factory=dict)

    @cached_property
    def indexed(self) -> WeeklyPredictions:
        return WeeklyPredictions.of(self.predictions)


@dataclass(frozen=True)
class Realised:
    """A closed year: the realised rows of every week, and each learner's `average` and `actual`."""

    trust: pd.DataFrame
    outcomes: pd.DataFrame
    state: RealisedState
