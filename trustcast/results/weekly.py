"""The results of a weekly run and of a closed year."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trustcast.model_names import MODEL_NAMES
from trustcast.results.alerts import Alert
from trustcast.results.models import ModelRun, no_model_trust
from trustcast.results.risks import MISSED, RISKS, no_risks
from trustcast.results.run_state import RealisedState, RunState
from trustcast.trust.weekly_predictions import Columns, WeeklyPredictions, keys

PREDICTION_COLUMNS = ("grade", "grade_low", "grade_high", "trust")
_NOTABLE_SHARE = 0.25  # of a forecast: the starter is named when it has more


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
    own_learners: int = 0  # those of `learners` who took this course
    # The shares of the forecast that do not rest on the course's own past:
    starter_share: float = 0
    borrowed_share: float = 0

    @property
    def has_little_history(self) -> bool:
        return bool(self.borrowed) or self.starter_share > _NOTABLE_SHARE

    @property
    def rests_on(self) -> str:
        """In words, by falling share.

        >>> Training("projection", "", 0, 90, ("art",), {}, (), 30, 0.5, 0.2).rests_on
        "the starter model, then this course's own past, then the past of art"
        """
        others = ", ".join(self.borrowed) if len(self.borrowed) < 5 else "other courses like it"
        own_share = 1 - self.starter_share - self.borrowed_share
        sources = [
            (self.starter_share, "the starter model", self.starter_share > _NOTABLE_SHARE),
            (self.borrowed_share, f"the past of {others}", self.borrowed),
            (own_share, "this course's own past", self.own_learners),
        ]
        return ", then ".join(words for _, words, used in sorted(sources, reverse=True) if used)

    @property
    def outside(self) -> bool:
        """Whether the probabilities were a school's own model's. All else is the estimator's."""
        return self.model not in MODEL_NAMES


@dataclass(frozen=True)
class WeeklyResult:
    """One run of one year.

    `predictions` has a row for each active learner: `learner`, `predicted`, `p_<class>`, the
    PREDICTION_COLUMNS, and `could_be`, the classes that hold the truth 90% of the time, joined by
    "|". With explanations it also has `why_<feature>` and `why_base`, which add up to `grade`, and
    `value_<feature>`.

    `trust` has the live rows of this week and the revised rows of every earlier one, with the
    columns TRUST_KEYS, TRUST_VALUES and TRUST_GUIDES; NaN is undefined.

    `risks` has the like for the RISKS, with the columns RISK_TABLE. Each learner's own are the
    RISK_COLUMNS of `predictions`, explained by `reason_<risk>_<feature>` and `reason_<risk>_base`.
    Weeks that an older version published have neither. A learner whom a served outside model missed
    has no row in `predictions`, and has these columns in `memory[MISSED]`.

    `models` and `model_trust` are empty until a school's own model sends predictions. From then on
    they cover each such model and ours, and `memory["models"]` has their predictions.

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
    memory: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    risks: pd.DataFrame = field(default_factory=no_risks)
    models: dict[str, ModelRun] = field(default_factory=dict)
    model_trust: pd.DataFrame = field(default_factory=no_model_trust)

    @cached_property
    def indexed(self) -> WeeklyPredictions:
        return WeeklyPredictions.of(self._predicted())

    @cached_property
    def models_indexed(self) -> dict[str, WeeklyPredictions]:
        """Of the models that predicted anyone. A saved replay keeps none."""
        if "models" not in self.memory:
            return {}
        found = {}
        for name, rows in self.memory["models"].groupby("model"):
            columns = [f"p_{each}" for each in self.models[str(name)].classes]
            found[str(name)] = WeeklyPredictions.of(rows[["learner", *columns]])
        return found

    @cached_property
    def risks_indexed(self) -> dict[str, WeeklyPredictions]:
        """Each risk as two classes, its own first, so that one half is enough to be flagged.

        They also cover the learners whom a served outside model missed.
        """
        found, columns, missed = {}, self._predicted(), self.memory.get(MISSED)
        for name in RISKS:
            if f"risk_{name}" in columns:
                learners, risk = self.indexed.keys, np.asarray(columns[f"risk_{name}"])
                if missed is not None:
                    learners = learners.append(pd.Index(keys(missed.learner)))
                    risk = np.concatenate([risk, missed[f"risk_{name}"]])
                both = np.array([risk, 1 - risk]).T
                found[name] = WeeklyPredictions(learners, both, both.argmax(axis=1))
        return found

    @cached_property
    def live_risks(self) -> dict[str, dict[str, Any]]:
        """Each risk's live row."""
        return {row["scope"]: row for row in self._risk_rows if row["view"] == "live"}

    @cached_property
    def leavers(self) -> dict[int, float]:
        """For the weeks whose leaving this run realised, how many left."""
        return {row["week"]: row["n"] for row in self._risk_rows if row["view"] == "realised"}

    def _predicted(self) -> Columns:
        return self.predictions

    @cached_property
    def _risk_rows(self) -> list[dict[str, Any]]:
        """Its live and realised rows."""
        names, rows = self.risks.columns.tolist(), self.risks.to_numpy()
        rows = rows[rows[:, names.index("view")] != "revised"]
        return [dict(zip(names, row, strict=True)) for row in rows.tolist()]


@dataclass(frozen=True)
class Realised:
    """A closed year: the realised rows of every week, and each learner's outcome.

    `outcomes` has `average`, `actual` (its class), `not_pass`, `left` (the day of a withdrawal) and
    `result`, which is the stated one or else follows from the pass mark and withdrawals.
    `coursework` is the average of the marks, whatever average was stated.
    """

    trust: pd.DataFrame
    outcomes: pd.DataFrame
    state: RealisedState
    risks: pd.DataFrame = field(default_factory=no_risks)  # what the runs had not yet realised
    model_trust: pd.DataFrame = field(default_factory=no_model_trust)
