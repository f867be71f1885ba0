"""A year's records, reduced to one small value for each learner and one for the year.

Nothing here depends on the clock. Every moment is in days since the course's start.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trustcast.arrays import Floats, Ints, Times
from trustcast.course.options import MissingWork
from trustcast.course.scheme import NEVER, ROOT, Node, Scheme
from trustcast.events import ids
from trustcast.events.retractions import Retractions
from trustcast.events.values import truths
from trustcast.state import CourseYear, Snapshot
from trustcast.state.plans import hidden_until
from trustcast.state.timeline import EventTiming, Timeline, positions

_HIDING = ("assessment", "category", "hidden", "hidden_until")
_AT_ONCE = 2000  # learners converted to Python values at a time


class ReplacedMark(msgspec.Struct, array_like=True, gc=False):
    marked: float
    until: float  # when it was marked again or cleared, which may be ahead of the clock
    mark: float | None
    excused: bool
    hidden_until: float | None


class WorkRecord(msgspec.Struct, array_like=True, gc=False, omit_defaults=True):
    due: float
    submitted: float | None  # the first `submission` event
    marked: float | None
    mark: float | None  # as a fraction of full marks
    excused: bool
    hidden_until: float | None = None
    replaced: tuple[ReplacedMark, ...] = ()

    def is_hidden(self, day: float) -> bool:
        return self.hidden_until is not None and self.hidden_until > day

    def on(self, day: float) -> "WorkRecord":
        """With the mark that holds on `day`, if a later one replaces it."""
        for each in self.replaced:
            if each.marked <= day < each.until:
                earlier = (each.marked, each.mark, each.excused, each.hidden_until)
                return WorkRecord(self.due, self.submitted, *earlier)
        return self


NO_WORK = WorkRecord(0, None, None, None, False)


class LearnerRecord(msgspec.Struct, gc=False):
    start: float
    work: list[WorkRecord]  # in the order of the year's `items`
    totals: dict[int, WorkRecord]  # those that are stated, by the place of their category
    final_hidden_until: float | None
    average: float  # the final one, were the year to end with these records
    outcome_day: float | None  # when the school first stated that average
    marks_changed: float | None  # the last day on which a mark became known or was retracted
    marks_arrived: datetime | None  # when the store last received such a change, dated in the past
    periods: list[tuple[int, int]]  # first and last day of each activity total above zero
    attributes: dict[str, Any]


class YearRecord(msgspec.Struct, frozen=True, dict=True):
    details: dict[str, Any]  # the `course` event
    items: tuple[Node, ...]
    categories: tuple[Node, ...]
    missing_work: MissingWork
    unmarked: list[int]  # the places of the items for which nobody has a mark
    last_due: float  # of work that carries weight, from the median learner's start
    feeds: frozenset[str]  # which of submission, mark, outcome and activity it has records of
    results: dict[str, int]  # final classes of the learners who did not withdraw

    @cached_property
    def scheme(self) -> Scheme:
        return Scheme(self.items, self.categories)

    @property
    def graded(self) -> bool:
        """Whether any result is stored. Without one, missing marks are not zeros."""
        return not self.feeds.isdisjoint(("mark", "outcome"))


class RecordReader:
    """Reads a year that was built from `records`, which may be those of only some learners.

    Until it has `ended`, work for which nobody has a mark is still to come.
    """

    def __init__(self, year: CourseYear, records: pa.Table, *, ended: bool = True) -> None:
        final = year.final()
        self._final = final if ended else replace(final, unmarked=np.zeros_like(final.unmarked))
        self._year, self._records = year, records
        self._timing = EventTiming(year.calendar, year.options.delay_hours, Retractions(records))

    def year(self) -> YearRecord:
        final, grading = self._final, self._year.grading
        reached = grading.classify(final.average[np.isnan(final.left)])
        counts = np.bincount(reached, minlength=len(grading.classes)).tolist()
        types = ("submission", "mark", "outcome", "activity")
        return YearRecord(
            self._year.details,
            final.scheme.items,
            final.scheme.stated_categories,
            final.missing_work,
            np.flatnonzero(final.unmarked).tolist(),
            _last_due(final),
            frozenset(each for each in types if self._in_force(each).num_rows),
            dict(zip(grading.classes, counts, strict=True)),
        )

    def learners(self, *, attributes: bool) -> Iterator[tuple[str, LearnerRecord]]:
        final, periods, replaced = self._final, self._periods(), self._replaced_marks()
        work = np.stack([final.due, self._submitted(), final.marked, final.mark], axis=2)
        (changed, arrived), totals = self._mark_changes(), self._totals()
        days = (self._outcome_days(), changed, final.outcome_hidden_until)
        moments, hiding = _optional(np.column_stack(days)), ~np.isnan(final.hidden_until)
        hidden_rows = set(np.flatnonzero(hiding.any(axis=1)).tolist())
        stated = self._attributes() if attributes else {}
        for first in range(0, len(final.learners), _AT_ONCE):
            rows = slice(first, first + _AT_ONCE)
            pieces = zip(_optional(work[rows]), final.excused[rows].tolist(), strict=True)
            for row, (numbers, excused) in enumerate(pieces, first):
                learner, records = final.learners[row], list(map(_work_record, numbers, excused))
                for column, mark in replaced.get(row, ()):
                    records[column].replaced += (mark,)
                for column in np.flatnonzero(hiding[row]).tolist() if row in hidden_rows else ():
                    records[column].hidden_until = float(final.hidden_until[row, column])
                yield (
                    learner,
                    LearnerRecord(
                        start=float(final.start[row]),
                        work=records,
                        totals=totals.get(row, {}),
                        final_hidden_until=moments[row][2],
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
        rows, columns = self._cells(events)
        placed = (rows >= 0) & (columns >= 0)
        np.fmin.at(first, (rows[placed], columns[placed]), self._timing.day(events)[placed])
        return first

    def _totals(self) -> dict[int, dict[int, WorkRecord]]:
        """By learner's row: the categories whose total is stated or excused."""
        final, found = self._final, defaultdict[int, dict[int, WorkRecord]](dict)
        cells = np.nonzero(~np.isnan(final.overridden))
        fields = (final.overridden, final.override, final.override_hidden_until)
        numbers = _optional(np.column_stack([each[cells] for each in fields]))
        for row, column, (day, mark, until) in zip(*cells, numbers, strict=True):
            excused = bool(final.excused_category[row, column])
            found[int(row)][int(column)] = WorkRecord(day, None, day, mark, excused, until)
        return found

    def _hidden_until(self, marks: pa.Table) -> Floats:
        """For each mark: by its own word, its assessment's, or that of the mark that now holds."""
        final = self._final
        rows, columns = self._cells(marks)
        by_scheme = np.append(final.scheme.hidden_until[: len(final.assessments)], np.nan)[columns]
        until = np.fmax(hidden_until(marks, self._year.calendar), by_scheme)
        placed = (rows >= 0) & (columns >= 0)
        until[placed] = np.fmax(until[placed], final.hidden_until[rows[placed], columns[placed]])
        totals = (rows >= 0) & truths(marks["category"].is_valid())
        until[totals] = np.fmax(until[totals], final.outcome_hidden_until[rows[totals]])
        return np.asarray(until)

    def _cells(self, events: pa.Table) -> tuple[Ints, Ints]:
        rows = positions(events["learner"], self._final.learners)
        return rows, positions(events["assessment"], self._final.assessments)

    def _replaced_marks(self) -> dict[int, list[tuple[int, ReplacedMark]]]:
        """By learner's row: each mark that a later one follows, with its assessment's column."""
        fields = ("id", "score", "out_of", "excused", "cancelled", *_HIDING)
        line, final = Timeline(self._in_force("mark", *fields), self._timing), self._final
        rows, columns = self._cells(line.events)
        until = pd.Series(line.day).groupby([rows, columns]).shift(-1).to_numpy()
        held = (until > line.day) & ~truths(line.events["cancelled"]) & (rows >= 0) & (columns >= 0)
        held[held] = ~(line.day[held] > final.marked[rows[held], columns[held]])  # an override's
        events, rows, columns = line.events.filter(held), rows[held], columns[held]
        excused = truths(events["excused"])
        marks = np.where(excused, np.nan, (line.numbers("score") / line.numbers("out_of"))[held])
        marks = final.scheme.fractions(marks, columns)
        numbers = np.column_stack([line.day[held], until[held], marks, self._hidden_until(events)])
        found = defaultdict(list)
        for row, column, is_excused, (day, last, mark, hidden) in zip(
            rows.tolist(), columns.tolist(), excused.tolist(), _optional(numbers), strict=True
        ):
            found[row].append((column, ReplacedMark(day, last, mark, is_excused, hidden)))
        return found

    def _by_learner(self, reduce: np.ufunc, events: pa.Table, days: Floats) -> Floats:
        found, rows = self._final.start * np.nan, positions(events["learner"], self._final.learners)
        reduce.at(found, rows[rows >= 0], days[rows >= 0])
        return found

    def _outcome_days(self) -> Floats:
        outcomes = self._in_force("outcome")
        final, root = self._final, self._final.scheme.categories.index(ROOT)
        overridden = np.where(np.isnan(final.override[:, root]), np.nan, final.overridden[:, root])
        return np.fmin(self._by_learner(np.fmin, outcomes, self._timing.day(outcomes)), overridden)

    def _mark_changes(self) -> tuple[Floats, dict[str, datetime]]:
        """A hidden mark is a change only from the day of its release."""
        marks, timing = self._of_type("mark", *_HIDING), self._timing
        hidden = self._hidden_until(marks)
        targets = ids.keys(timing.retractions.events["target"].combine_chunks()).to_numpy()
        retractions = pd.DataFrame(
            {"day": timing.retraction_days, "arrived": self._backdated(timing.retractions.events)}
        )
        keys = pd.Index(pc.fill_null(marks["key"], 0).to_numpy())
        retracted = retractions.groupby(targets).max().reindex(keys)
        days = np.fmax(timing.known(marks, timing.day(marks)), retracted.day.to_numpy(float))
        days = np.where(hidden >= NEVER, np.nan, np.fmax(days, hidden))
        times: Times = np.fmax(self._backdated(marks), retracted.arrived.to_numpy())
        if not np.isnan(hidden).all():
            arrival_days = timing.calendar.days(times, np.zeros(len(days), bool))
            times = np.where(hidden > arrival_days, np.datetime64("NaT"), times)
        last = pd.Series(times).groupby(marks["learner"].to_numpy()).max().dropna()
        stamps = pd.DatetimeIndex(last, tz=UTC).to_pydatetime()
        return self._by_learner(np.fmax, marks, days), dict(zip(last.index, stamps, strict=True))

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
