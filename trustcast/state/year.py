"""One year of one course, built from its events."""

import math
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trustcast import limits
from trustcast.arrays import Floats, Ints, Texts
from trustcast.course.definition import Course
from trustcast.course.options import CourseOptions
from trustcast.course.timetable import Timetable
from trustcast.errors import InputError
from trustcast.events.batch import TIME, YearId
from trustcast.events.results import RESULTS
from trustcast.events.retractions import Retractions
from trustcast.events.rules import OWN_FIELDS
from trustcast.events.values import truths
from trustcast.state.activity import Activity
from trustcast.state.cleared_marks import cleared
from trustcast.state.enrolment import Enrolments
from trustcast.state.outside import OutsidePredictions
from trustcast.state.snapshot import Snapshot
from trustcast.state.timeline import EventTiming, Timeline, earliest, latest, pick, positions

_ALWAYS = ("key", "id", "type", "time", "local", "received", "arrived", "detail")


class UnknownCourseError(InputError):
    """A year has events, but no `course` event that gives its calendar."""


class CourseYear(Timetable):
    """Built from events with distinct ids, in any order. `clicks` is read once, table by table.

    `predictions` is read only when the year itself is run, not when it is learnt from.
    """

    def __init__(
        self,
        name: YearId,
        records: pa.Table,
        clicks: Iterable[pa.Table],
        options: CourseOptions,
        predictions: Iterable[pa.Table] = (),
    ) -> None:
        self.name, self.options = name, options
        if "arrived" not in records.column_names:
            records = records.append_column("arrived", pa.nulls(records.num_rows, TIME))
        last = pc.max(records["arrived"]).as_py()
        self.last_arrival: datetime | None = last and last.replace(tzinfo=UTC)  # in the store

        def of(*types: str) -> pa.Table:
            fields = set(_ALWAYS).union(*map(OWN_FIELDS.__getitem__, types))
            narrow = records.select([name for name in records.column_names if name in fields])
            return narrow.filter(pc.is_in(records["type"], pa.array(types)))

        retractions = Retractions(of("retraction"))
        self.details = course_details(name, of("course"), retractions)
        self.course = Course.of(self.details)
        self.calendar, self.grading = self.course.calendar, self.course.grading
        timing = EventTiming(self.calendar, options.delay_hours, retractions)
        self._read_learners(Timeline(of("enrolment"), timing), Timeline(of("withdrawal"), timing))
        self._read_assessments(Timeline(of("assessment"), timing))
        self._read_work(Timeline(of("submission", "mark"), timing))
        self._read_outcomes(Timeline(of("outcome"), timing))
        days = 7 * self.weeks + options.grace_days
        self._activity = Activity(clicks, of("activity"), self.learners, days, timing)
        self.outside = OutsidePredictions(predictions, self.learners, timing)

    def _read_learners(self, enrolments: Timeline, withdrawals: Timeline) -> None:
        self.enrolments = Enrolments(enrolments, withdrawals)
        self.learners, self.stray_starts = self.enrolments.learners, self.enrolments.stray_starts
        starts = self.enrolments.start(np.inf)
        last = max(starts.max(), 1 - 7 * self.calendar.weeks) if len(starts) else 0
        self.weeks = self.calendar.weeks + math.ceil(last / 7)
        self._backdate(enrolments)

    def _read_assessments(self, line: Timeline) -> None:
        self._plans = line
        self._dues = line.stated_days("due")
        self._titles = line.events["title"].to_numpy()
        self._cancelled = truths(line.events["cancelled"])
        self._assessments, self.excess_assessments = self._within_limit(line.distinct("assessment"))
        self._planned = positions(line.events["assessment"], self._assessments)
        self._backdate(line)

    def _within_limit(self, names: Texts) -> tuple[Texts, int]:
        """The assessments to read, and how many that stand are left out: the last to be stored."""
        if len(names) <= limits.ASSESSMENTS:
            return names, 0
        line = self._plans
        slots = positions(line.events["assessment"], names)
        gone = np.append(self._cancelled, True)[latest(slots, line.counting(np.inf), len(names))]
        arrived = pc.coalesce(line.events["arrived"], line.events["time"]).cast(pa.int64())
        first = earliest(slots, slots >= 0, len(names), arrived.to_numpy().astype(float))
        kept = np.lexsort((first, gone))[: limits.ASSESSMENTS]
        return names[np.sort(kept)], max(int((~gone).sum()) - limits.ASSESSMENTS, 0)

    def _backdate(self, line: Timeline) -> None:
        """A plan first written down after the year describes the year as it was run."""
        if len(line.day) and line.day.min() >= 7 * self.weeks:
            line.day = line.known = np.full(len(line.day), -1.0)

    def _read_work(self, line: Timeline) -> None:
        self._work = line
        rows = positions(line.events["learner"], self.learners)
        columns = positions(line.events["assessment"], self._assessments)
        placed = (rows >= 0) & (columns >= 0)
        self.unenrolled_work, self.unannounced_work = (
            int((rows < 0).sum()),
            int((columns < 0).sum()),
        )
        self._cells = np.where(placed, rows * len(self._assessments) + columns, -1)
        self._is_mark = truths(pc.equal(line.events["type"], "mark"))
        self._clearing = truths(line.events["cancelled"]) & self._is_mark
        self._submitters = np.where(placed & ~self._is_mark, rows, -1)
        self._excused = truths(line.events["excused"]) & self._is_mark
        fractions = line.numbers("score") / line.numbers("out_of")
        self._fractions = np.where(self._excused, np.nan, fractions)

    def _read_outcomes(self, line: Timeline) -> None:
        self._outcomes, self._averages = line, line.numbers("average")
        self._graded = positions(line.events["learner"], self.learners)
        results = positions(line.events["result"], np.array(RESULTS, object))
        self._results = np.where(results < 0, np.nan, results)

    def _stated(self, values: Floats, day: float) -> Floats:
        """Each learner's last average or result. An outcome that has one leaves the other."""
        counting = self._outcomes.counting(day) & ~np.isnan(values)
        return pick(values, latest(self._graded, counting, len(self.learners)))

    def __str__(self) -> str:
        return " ".join(self.name)

    def as_of_week(self, week: int) -> Snapshot:
        return self.as_of(7 * week)

    def final(self) -> Snapshot:
        """With every event there is, however late."""
        return self.as_of(np.inf)

    def as_of(self, day: float) -> Snapshot:
        """What was known of everything that happened before `day`."""
        joined = self.enrolments.joined(day)
        rows = np.flatnonzero(~np.isnan(joined))
        start = self.enrolments.start(day)[rows]
        left, absences = self.enrolments.withdrawals(day)
        plans = latest(self._planned, self._plans.counting(day), len(self._assessments))
        columns = np.flatnonzero((plans >= 0) & ~np.append(self._cancelled, True)[plans])
        plans = plans[columns]

        cells = rows[:, None] * len(self._assessments) + columns
        size, counting = len(self.learners) * len(self._assessments), self._work.counting(day)
        counting &= ~cleared(self._cells, self._is_mark, counting & self._clearing, size)
        marks = latest(self._cells, counting & self._is_mark, size)[cells]
        handed_in = earliest(self._cells, counting & ~self._excused, size, self._work.day)
        submitted = earliest(self._submitters, counting, len(self.learners), self._work.day)
        activity = self._activity.before(day)
        return Snapshot(
            name=self.name,
            course=self.course,
            day=day,
            grace_days=self.options.grace_days,
            learners=self.learners[rows],
            start=start,
            joined=joined[rows],
            left=left[rows],
            absences=absences,
            submitted=submitted[rows],
            outcome=self._stated(self._averages, day)[rows],
            result=self._stated(self._results, day)[rows],
            assessments=self._assessments[columns],
            titles=np.where(self._titles[plans], self._titles[plans], self._assessments[columns]),
            weight=self._plans.numbers("weight")[plans],
            due=self._due(plans, start),
            handed_in=handed_in[cells],
            marked=pick(self._work.day, marks),
            mark=pick(self._fractions, marks),
            excused=np.append(self._excused, False)[marks],
            activity=activity if len(rows) == len(activity) else activity[rows],
        )

    def _due(self, plans: Ints, start: Floats) -> Floats:
        own = np.nan_to_num(self._plans.numbers("due_day")[plans], nan=7 * self.calendar.weeks)
        return np.where(np.isnan(self._dues[plans]), start[:, None] + own, self._dues[plans])

    def roster(self, day: float = np.inf) -> pd.DataFrame:
        """The last `name`, `email` and `group` stated for each learner, in a snapshot's order."""
        return self.enrolments.details(day)

    def attributes(self, day: float = np.inf) -> pd.DataFrame:
        """The last value stated for each enrolment attribute, in a snapshot's order."""
        return self.enrolments.attributes(day)


def course_details(name: YearId, events: pa.Table, retractions: Retractions) -> dict[str, Any]:
    """The calendar is not data about a week: its latest version holds for the whole year."""
    standing = events.filter(~retractions.taken_back()[retractions.numbers(events)])
    if not standing.num_rows:
        raise UnknownCourseError(
            f"{' '.join(name)} has no `course` event to give its start and number of weeks"
        )
    details = standing.sort_by([("time", "ascending"), ("id", "ascending")])["detail"]
    return msgspec.json.decode(details[-1].as_py(), type=dict[str, Any])
