"""A year's records, reduced to one small value for each learner and one for the year.

Nothing here depends on the clock. Every moment is in days since the course's start.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trustcast.arrays import Floats, Times
from trustcast.events import ids
from trustcast.events.retractions import Retractions
from trustcast.events.values import truths
from trustcast.state import CourseYear, Snapshot
from trustcast.state.timeline import EventTiming, Timeline, positions

_AT_ONCE = 2000  # learners converted to Python values at a time


class ReplacedMark(msgspec.Struct, array_like=True, gc=False):
    marked: float
    until: float  # when it was marked again or cleared, which may be ahead of the clock
    mark: float | None
    excused: bool


class WorkRecord(msgspec.Struct, array_like=True, gc=False, omit_defaults=True):
    due: float
    submitted: float | None  # the first `submission` event
    marked: float | None
    mark: float | None  # as a fraction of full marks
    excused: bool
    replaced: tuple[ReplacedMark, ...] = ()

    def on(self, day: float) -> "WorkRecord":
        """With the mark that holds on `day`, if a later one replaces it."""
        for each in self.replaced:
            if each.marked <= day < each.until:
                return WorkRecord(self.due, self.submitted, each.marked, each.mark, each.excused)
        return self


class LearnerRecord(msgspec.Struct, gc=False):
    start: float
    work: list[WorkRecord]  # in the order of the year's `titles`
    average: float  # the final one, were the year to end with these records
    outcome_day: float | None  # when the school first stated that average
    marks_changed: float | None  # the last day on which a mark became known or was retracted
    marks_arrived: datetime | None  # when the store last received such a change, dated in the past
    periods: list[tuple[int, int]]  # first and last day of each activity total above zero
    attributes: dict[str, Any]


class YearRecord(msgspec.Struct, frozen=True):
    details: dict[str, Any]  # the `course` event
    titles: list[str]
    weights: list[float]
    last_due: float  # of work that carries weight, from the median learner's start
    feeds: frozenset[str]  # which of submission, mark, outcome and activity it has records of
    results: dict[str, int]  # final classes of the learners who did not withdraw

    @property
    def graded(self) -> bool:
        """Whether any result is stored. Without one, missing marks are not zeros."""
        return not self.feeds.isdisjoint(("mark", "outcome"))


class RecordReader:
    """Reads a year that was built from `records`, which may be those of only some learners."""

    def __init__(self, year: CourseYear, records: pa.Table) -> None:
        self._year, self._final, self._records = year, year.final(), records
        self._timing = EventTiming(year.calendar, year.options.delay_hours, Retractions(records))

    def year(self) -> YearRecord:
        final, grading = self._final, self._year.grading
        reached = grading.classify(final.average[np.isnan(final.left)])
        counts = np.bincount(reached, minlength=len(grading.classes)).tolist()
        types = ("submission", "mark", "outcome", "activity")
        return YearRecord(
            self._year.details,
            final.titles.tolist(),
            final.weight.tolist(),
            _last_due(final),
            frozenset(each for each in types if self._in_force(each).num_rows),
            dict(zip(grading.classes, counts, strict=True)),
        )

    def learners(self, *, attributes: bool) -> Iterator[tuple[str, LearnerRecord]]:
        final, periods, replaced = self._final, self._periods(), self._replaced_marks()
        work = np.stack([final.due, self._submitted(), final.marked, final.mark], axis=2)
        changed, arrived = self._mark_changes()
        moments = _optional(np.column_stack([self._outcome_days(), changed]))
        stated = self._attributes() if attributes else {}
        for first in range(0, len(final.learners), _AT_ONCE):
            rows = slice(first, first + _AT_ONCE)
            pieces = zip(_optional(work[rows]), final.excused[rows].tolist(), strict=True)
            for row, (numbers, excused) in enumerate(pieces, first):
                learner, records = final.learners[row], list(map(_work_record, numbers, excused))
                for column, mark in replaced.get(row, ()):
                    records[column].replaced += (mark,)
                yield (
                    learner,
                    LearnerRecord(
                        start=float(final.start[row]),
                        work=records,
                        average=float(final.average[row]),
                        outcome_day=moments[row][0],
                        marks_changed=moments[row][1],
                        marks_arrived=arrived.get(learner),
                        periods=periods.get(learner, []),
                        attributes=stated.get(learner, {}),
                    ),
                )

    def _of_type(self, kind: str, *fields: str) -> pa.Table:
        names = ["key", "time", "local", "received", "arrived", "learner", *fields]
        return self._records.select(names).filter(pc.equal(self._records["type"], kind))

    def _in_force(self, kind: str, *fields: str) -> pa.Table:
        """The events of a type that were not retracted."""
        events = self._of_type(kind, *fields)
        retractions = self._timing.retractions
        return events.filter(~retractions.taken_back()[retractions.numbers(events)])

    def _submitted(self) -> Floats:
        """Unlike a snapshot's `handed_in`, this never takes a mark's time for the submission's."""
        events, first = self._in_force("submission", "assessment"), self._final.due * np.nan
        rows = positions(events["learner"], self._final.learners)
        columns = positions(events["assessment"], self._final.assessments)
        placed = (rows >= 0) & (columns >= 0)
        np.fmin.at(first, (rows[placed], columns[placed]), self._timing.day(events)[placed])
        return first

    def _replaced_marks(self) -> dict[int, list[tuple[int, ReplacedMark]]]:
        """By learner's row: each mark that a later one follows, with its assessment's column."""
        fields = ("id", "assessment", "score", "out_of", "excused", "cancelled")
        line = Timeline(self._in_force("mark", *fields), self._timing)
        excused = truths(line.events["excused"])
        marks = pd.DataFrame(
            {
                "row": positions(line.events["learner"], self._final.learners),
                "column": positions(line.events["assessment"], self._final.assessments),
                "day": line.day,
                "mark": line.numbers("score") / line.numbers("out_of"),
                "excused": excused,
            }
        )
        marks["until"] = marks.groupby(["row", "column"]).day.shift(-1)
        held = (marks.until > marks.day) & ~truths(line.events["cancelled"])
        marks = marks[held & (marks.row >= 0) & (marks.column >= 0)]
        found = defaultdict(list)
        for row, column, day, mark, is_excused, until in marks.to_numpy(object).tolist():
            earlier = ReplacedMark(day, until, None if is_excused else mark, is_excused)
            found[row].append((column, earlier))
        return found

    def _by_learner(self, reduce: np.ufunc, events: pa.Table, days: Floats) -> Floats:
        found, rows = self._final.start * np.nan, positions(events["learner"], self._final.learners)
        reduce.at(found, rows[rows >= 0], days[rows >= 0])
        return found

    def _outcome_days(self) -> Floats:
        outcomes = self._in_force("outcome")
        return self._by_learner(np.fmin, outcomes, self._timing.day(outcomes))

    def _mark_changes(self) -> tuple[Floats, dict[str, datetime]]:
        marks, timing = self._of_type("mark"), self._timing
        targets = ids.keys(timing.retractions.events["target"].combine_chunks()).to_numpy()
        retractions = pd.DataFrame(
            {"day": timing.retraction_days, "arrived": self._backdated(timing.retractions.events)}
        )
        keys = pd.Index(pc.fill_null(marks["key"], 0).to_numpy())
        retracted = retractions.groupby(targets).max().reindex(keys)
        days = np.fmax(timing.known(marks, timing.day(marks)), retracted.day.to_numpy(float))
        arrived = pd.Series(np.fmax(self._backdated(marks), retracted.arrived.to_numpy()))
        last = arrived.groupby(marks["learner"].to_numpy()).max().dropna()
        times = pd.DatetimeIndex(last, tz=UTC).to_pydatetime()
        return self._by_learner(np.fmax, marks, days), dict(zip(last.index, times, strict=True))

    def _backdated(self, events: pa.Table) -> Times:
        """When each event arrived. NaT if it was dated ahead: that counts from its date."""
        arrived = events["arrived"].to_numpy()
        dated = self._year.calendar.instants(events["time"].to_numpy(), truths(events["local"]))
        return np.where(dated <= arrived, arrived, np.datetime64("NaT"))

    def _periods(self) -> dict[str, list[tuple[int, int]]]:
        """Of several totals for one kind and period, the latest counts."""
        events = self._in_force("activity", "kind", "days", "count")
        day = self._timing.day(events)
        totals = events.to_pandas().assign(day=day, last=np.ceil(day) - 1)
        totals = totals.assign(came=totals.received.fillna(totals.arrived))
        totals = totals.sort_values(["day", "came", "count"])
        totals = totals.drop_duplicates(["learner", "kind", "days", "last"], keep="last")
        totals = totals[totals["count"] != 0].drop_duplicates(["learner", "days", "last"])
        periods: dict[str, list[tuple[int, int]]] = {}
        for learner, days, last in totals[["learner", "days", "last"]].itertuples(index=False):
            periods.setdefault(learner, []).append((int(last - days + 1), int(last)))
        return periods

    def _attributes(self) -> dict[Any, dict[Any, Any]]:
        return {
            learner: {name: value for name, value in row.items() if pd.isna(value) is not True}
            for learner, row in self._year.attributes().to_dict("index").items()
        }


def _work_record(numbers: list[Any], excused: bool) -> WorkRecord:
    due, submitted, marked, mark = numbers
    return WorkRecord(due, submitted, marked, mark, excused)


def _last_due(final: Snapshot) -> float:
    days = (final.due - final.start[:, None])[:, (final.weight > 0) | ~final.weight.any()]
    return float(np.median(days.max(axis=1))) if days.size else 0


def _optional(numbers: Floats) -> list[Any]:
    """As nested lists, with None for NaN."""
    values = numbers.astype(object)
    values[np.isnan(numbers)] = None
    return list(values.tolist())
