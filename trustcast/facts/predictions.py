"""A year's predictions, rearranged so that one learner's can be read without everyone's."""

from collections.abc import Iterable, Iterator
from datetime import date
from statistics import median
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from trustcast.facts.learner import LearnerFacts
from trustcast.limits import MIN_CELL_SIZE

_AT_ONCE = 2000  # learners converted to Python values at a time


class WeekPrediction(msgspec.Struct, array_like=True, gc=False, omit_defaults=True):
    week: int
    predicted: str
    grade: float
    grade_low: float
    grade_high: float
    trust: float
    hidden_marks: str = ""  # the labels of their marks that were hidden from the run


class LearnerPredictions(msgspec.Struct, gc=False):
    weeks: list[WeekPrediction]  # oldest first
    latest: dict[str, Any]  # their last row and its `leave_rank`; null stands for NaN


class CohortSummary(msgspec.Struct, frozen=True):
    """Everyone who was predicted in one week."""

    predicted: dict[str, int]
    importance: dict[str, float]  # the mean size of each topic's contribution

    @property
    def size(self) -> int:
        return sum(self.predicted.values())

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "CohortSummary":
        sizes = rows.filter(regex="^why_(?!base$)").abs().mean().fillna(0)
        return cls(
            {str(name): int(count) for name, count in rows.predicted.value_counts().items()},
            {str(name).removeprefix("why_"): float(size) for name, size in sizes.items()},
        )


class MedianFacts(msgspec.Struct, frozen=True):
    """The median learner on one date. None where too few learners have the figure."""

    on: date
    average: float | None
    handed_in: float | None
    recent_days: float | None

    @classmethod
    def of(cls, learners: Iterable[LearnerFacts], on: date) -> "MedianFacts":
        figures = [compared(each) for each in learners]
        known = ([row[n] for row in figures if row[n] is not None] for n in range(3))
        return cls(on, *(median(each) if len(each) >= MIN_CELL_SIZE else None for each in known))


class YearPredictions(msgspec.Struct, frozen=True):
    cohorts: dict[int, CohortSummary]  # by week
    medians: MedianFacts | None = None  # of those who have started and not withdrawn


def compared(facts: LearnerFacts) -> tuple[Any, Any, Any]:
    """A learner's own value of each figure of `MedianFacts`."""
    recent_days = facts.visits.recent_days if facts.visits else None
    return facts.average, facts.count("marked", "waiting"), recent_days


def leave_ranks(rows: pd.DataFrame) -> "pd.Series[float]":
    """Each learner's rank for leaving in one week's predictions; 1 is the most likely."""
    risks = rows.reindex(columns=["risk_leave"]).risk_leave  # a week may have been run with none
    return risks.astype(float).rank(method="min", ascending=False)


class PredictionIndex:
    """Built from each week's table of predictions, latest first, one table in memory at a time."""

    def __init__(self, weeks: Iterable[tuple[int, pd.DataFrame]], only: str | None = None) -> None:
        self.cohorts: dict[int, CohortSummary] = {}
        self._numbers = pd.Index([], dtype=str)
        self._latest: list[pd.DataFrame] = []
        self._history: list[pd.DataFrame] = []
        for week, rows in weeks:
            self.cohorts[week] = CohortSummary.of(rows)
            ranked = rows.assign(leave_rank=leave_ranks(rows))
            self._add(week, ranked if only is None else ranked[ranked.learner == only])

    def _add(self, week: int, rows: pd.DataFrame) -> None:
        new = rows[self._numbers.get_indexer(pd.Index(rows.learner)) < 0]
        self._latest.append(new)
        self._numbers = self._numbers.append(pd.Index(new.learner))
        short = rows.assign(week=week, hidden_marks=rows.get("hidden_marks", ""))[
            list(WeekPrediction.__struct_fields__)
        ]
        short = short.round({"grade_low": 3, "grade_high": 3})  # these are only drawn
        self._history.append(short.assign(number=self._numbers.get_indexer(pd.Index(rows.learner))))

    def __iter__(self) -> Iterator[tuple[str, LearnerPredictions]]:
        if self._numbers.empty:
            return
        history = pd.concat(reversed(self._history)).sort_values("number", kind="stable")
        starts = history.pop("number").to_numpy().searchsorted(np.arange(len(self._numbers) + 1))
        columns, number = [column.to_numpy() for _, column in history.items()], 0
        for table in self._latest:
            names = table.columns.tolist()
            for first in range(0, len(table), _AT_ONCE):
                for values in table[first : first + _AT_ONCE].to_numpy(object).tolist():
                    row = dict(zip(names, values, strict=True))
                    own = slice(starts[number], starts[number + 1])
                    weeks = list(map(WeekPrediction, *(each[own].tolist() for each in columns)))
                    yield row["learner"], LearnerPredictions(weeks, row)
                    number += 1
