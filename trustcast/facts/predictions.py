"""A year's predictions, rearranged so that one learner's can be read without everyone's."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import islice
from statistics import median
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trustcast.arrays import Floats
from trustcast.facts.learner import LearnerFacts
from trustcast.limits import MIN_CELL_SIZE
from trustcast.trust.weekly_predictions import Columns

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
    def of(cls, rows: Columns) -> "CohortSummary":
        topics = [name for name in map(str, rows) if name.startswith("why_") and name != "why_base"]
        sizes = np.abs(np.array([rows[name] for name in topics], float), dtype=float)
        means = (np.nansum(each) / max(np.isfinite(each).sum(), 1) for each in sizes)
        return cls(
            dict(Counter(np.asarray(rows["predicted"]).tolist()).most_common()),
            {x.removeprefix("why_"): float(mean) for x, mean in zip(topics, means, strict=True)},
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


def leave_ranks(rows: Columns) -> Floats:
    """Each learner's rank for leaving in one week's predictions; 1 is the most likely."""
    if "risk_leave" not in rows:  # a week may have been run with none
        return np.full(len(rows["learner"]), np.nan)
    order = -np.asarray(rows["risk_leave"], float)
    return np.where(np.isnan(order), np.nan, np.sort(order).searchsorted(order) + 1)


class PredictionIndex:
    """Built from each week's table of predictions, latest first, one table in memory at a time."""

    def __init__(self, weeks: Iterable[tuple[int, pa.Table]], only: str | None = None) -> None:
        self.cohorts: dict[int, CohortSummary] = {}
        self._learners = pa.array([], pa.string())  # each one's place here is their number
        self._latest: list[pa.Table] = []
        self._history: list[tuple[np.ndarray, ...]] = []
        for week, table in weeks:
            columns = dict(zip(table.column_names, table.columns, strict=True))
            self.cohorts[week] = CohortSummary.of(columns)
            ranked = table.append_column("leave_rank", pa.array(leave_ranks(columns)))
            self._add(
                week,
                ranked.filter(pc.equal(table["learner"], only)) if only is not None else ranked,
            )

    def _add(self, week: int, rows: pa.Table) -> None:
        learners = rows["learner"].cast(pa.string()).combine_chunks()
        is_new = pc.invert(pc.is_in(learners, self._learners))
        self._latest.append(rows if is_new.true_count == len(rows) else rows.filter(is_new))
        self._learners = pa.concat_arrays([self._learners, learners.filter(is_new)])
        classes = pc.dictionary_encode(rows["predicted"].combine_chunks())
        hidden = "hidden_marks" in rows.column_names
        self._history.append(
            (
                pc.index_in(learners, self._learners).to_numpy(),
                np.full(len(rows), week),
                np.array(classes.dictionary.to_pylist(), object)[classes.indices.to_numpy()],
                rows["grade"].to_numpy(),
                rows["grade_low"].to_numpy().round(3),  # these two are only drawn
                rows["grade_high"].to_numpy().round(3),
                rows["trust"].to_numpy(),
                rows["hidden_marks"].to_numpy() if hidden else np.full(len(rows), "", object),
            )
        )

    def __iter__(self) -> Iterator[tuple[str, LearnerPredictions]]:
        if not len(self._learners):
            return
        numbers, *columns = map(np.concatenate, zip(*reversed(self._history), strict=True))
        order = np.argsort(numbers, kind="stable")
        starts, number = numbers[order].searchsorted(np.arange(len(self._learners) + 1)), 0
        for batch in (each for table in self._latest for each in table.to_batches(_AT_ONCE)):
            bounds = starts[number : number + len(batch) + 1]
            own = order[bounds[0] : bounds[-1]]
            weeks = map(WeekPrediction, *(each[own].tolist() for each in columns))
            values = (each.to_numpy(zero_copy_only=False).tolist() for each in batch.columns)
            names, number = batch.schema.names, number + len(batch)
            for count, *cells in zip(np.diff(bounds).tolist(), *values, strict=True):
                row = dict(zip(names, cells, strict=True))
                yield row["learner"], LearnerPredictions(list(islice(weeks, count)), row)
