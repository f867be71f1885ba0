"""One year of one course, built from its events."""

import math
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trustcast.arrays import Floats, Ints, take_rows
from trustcast.course import gradebook
from trustcast.course.definition import Course
from trustcast.course.options import CourseOptions
from trustcast.course.scheme import NEVER, Scheme
from trustcast.course.timetable import Timetable
from trustcast.errors import InputError
from trustcast.events.batch import TIME, YearId
from trustcast.events.results import RESULTS
from trustcast.events.retractions import Retractions
from trustcast.events.rules import OWN_FIELDS
from trustcast.state.activity import Activity
from trustcast.state.enrolment import Enrolments
from trustcast.state.outside import OutsidePredictions
from trustcast.state.plans import Plan, Plans, hidden_until
from trustcast.state.snapshot import Snapshot
from trustcast.state.timeline import EventTiming, Timeline, latest, pick, positions
from trustcast.state.work import Marks, Work

_ALWAYS = ("key", "id", "type", "time", "local", "received", "arrived", "detail")
_TYPES = np.array(list(OWN_FIELDS), object)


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

        names, kinds = records.column_names, positions(records["type"], _TYPES)

        def of(*types: str) -> pa.Table:
            fields = set(_ALWAYS).union(*map(OWN_FIELDS.__getitem__, types))
            narrow = records.select([name for name in names if name in fields])
            wanted = np.array([kind in types for kind in _TYPES])[kinds]
            return narrow.filter(wanted) if wanted.any() else narrow.slice(0, 0)

        retractions = Retractions(of("retraction"))
        self.details = course_details(name, of("course"), retractions)
        self.course = Course.of(self.details)
        self.calendar, self.grading = self.course.calendar, self.course.grading
        timing = EventTiming(self.calendar, options.delay_hours, retractions)
        people = [Timeline(of(kind), timing) for kind in ("enrolment", "withdrawal")]
        self._read_learners(*people)
        lines = [Timeline(of(kind), timing) for kind in ("assessment", "category", "extension")]
        self._backdate(*lines)
        self.plans = Plans(*lines)
        self.work = Work(Timeline(of("submission", "mark"), timing), self.learners, self.plans)
        self._read_outcomes(Timeline(of("outcome"), timing))
        days = 7 * self.weeks + options.grace_days
        self._activity = Activity(clicks, of("activity"), self.learners, days, timing)
        self.outside = OutsidePredictions(predictions, self.learners, timing)
        self._timelines = (*people, *lines, self.work.line, self._outcomes)
        self._last_snapshot: Snapshot | None = None

    def _read_learners(self, enrolments: Timeline, withdrawals: Timeline) -> None:
        self.enrolments = Enrolments(enrolments, withdrawals)
        self.learners, self.stray_starts = self.enrolments.learners, self.enrolments.stray_starts
        starts = self.enrolments.start(np.inf)
        last = max(starts.max(), 1 - 7 * self.calendar.weeks) if len(starts) else 0
        self.weeks = self.calendar.weeks + math.ceil(last / 7)
        self._backdate(enrolments)

    def _backdate(self, *lines: Timeline) -> None:
        """A plan first written down after the year describes the year as it was run."""
        for line in lines:
            if len(line.day) and line.day.min() >= 7 * self.weeks:
                line.day = line.known = np.full(len(line.day), -1.0)

    def _read_outcomes(self, line: Timeline) -> None:
        self._outcomes, self._averages = line, line.numbers("average")
        self._graded = positions(line.events["learner"], self.learners)
        results = positions(line.events["result"], np.array(RESULTS, object))
        self._results = np.where(results < 0, np.nan, results)
        self._outcomes_hidden_until = hidden_until(line.events, self.calendar)

    def _last_outcomes(self, values: Floats, day: float) -> Ints:
        """Each learner's last that has an average, or a result. One leaves the other as it is."""
        counting = self._outcomes.counting(day) & ~np.isnan(values)
        return latest(self._graded, counting, len(self.learners))

    def __str__(self) -> str:
        return " ".join(self.name)

    def as_of_week(self, week: int) -> Snapshot:
        """What a week's run reads. Learners see its predictions, so it has no hidden mark."""
        return self.as_of(7 * week).released()

    def final(self) -> Snapshot:
        """With every event there is, however late."""
        return self.as_of(np.inf)

    @cached_property
    def settled_from(self) -> float:
        """The day from which all snapshots are alike: its closing, or just after a later change."""
        return self.unchanged_since(np.inf)

    def unchanged_since(self, day: float) -> float:
        """The first day whose snapshot is like that of `day`. Until the closing, each differs."""
        closing = 7 * self.weeks + self.options.grace_days
        if day <= closing:
            return day
        last = self._change_days[self._change_days < day].max(initial=0)
        return float(max(np.nextafter(last, np.inf), closing))

    @cached_property
    def _change_days(self) -> Floats:
        final = self.final()
        hiding = (final.hidden_until, final.override_hidden_until, final.outcome_hidden_until)
        events = (line.change_days() for line in self._timelines)
        days = np.concatenate([*events, self._activity.change_days(), final.due, *hiding], None)
        return np.asarray(days[(days >= 7 * self.weeks) & (days < NEVER)])

    def as_of(self, day: float) -> Snapshot:
        """What was known of everything that happened before `day`."""
        last = self._last_snapshot
        if not last or last.day != day:
            last = self._last_snapshot = self._snapshot(day)
        return last

    def _snapshot(self, day: float) -> Snapshot:
        joined = self.enrolments.joined(day)
        rows = np.flatnonzero(~np.isnan(joined))
        start = self.enrolments.start(day)[rows]
        left, absences = self.enrolments.withdrawals(day)
        plan, counting = self.plans.as_of(day), self.work.counting(day)
        scheme, count = plan.scheme, len(plan.events)
        work, totals = (
            self.work.cells(rows, each) for each in (plan.columns[:count], plan.columns[count:])
        )
        marks, overrides = self.work.marks(counting, work), self.work.marks(counting, totals)
        overrides = _settled(overrides, scheme, start + 7 * self.calendar.weeks, day)
        averages = self._last_outcomes(self._averages, day)[rows]
        results = self._last_outcomes(self._results, day)[rows]
        override = scheme.fractions(overrides.mark, slice(count, None))
        outcome, root = pick(self._averages, averages), scheme.root - count
        hidden = _hidden_until(scheme, marks, overrides)
        stated = (pick(self._outcomes_hidden_until, each) for each in (averages, results))
        activity, ended = self._activity.before(day), day >= 7 * self.calendar.weeks
        return Snapshot(
            name=self.name,
            course=self.course,
            day=day,
            grace_days=self.options.grace_days,
            missing_work=self.options.missing_work,
            learners=self.learners[rows],
            start=start,
            joined=joined[rows],
            left=left[rows],
            absences=absences,
            submitted=self.work.first_submitted(counting)[rows],
            outcome=np.where(np.isnan(outcome), override[:, root] * self.grading.scale, outcome),
            result=pick(self._results, results),
            outcome_hidden_until=np.fmax.reduce([hidden[:, scheme.root], *stated]),
            scheme=scheme,
            assessments=self.plans.assessments.names[plan.columns[:count]],
            titles=np.array([each.name for each in scheme.items], object),
            unmarked=np.asarray(np.isnan(marks.mark).all(axis=0))
            if ended
            else np.zeros(count, bool),
            due=self._due(plan, day, rows, start),
            handed_in=self.work.handed_in(counting, work),
            marked=marks.marked,
            mark=scheme.fractions(marks.mark, slice(count)),
            excused=marks.excused,
            hidden_until=hidden[:, :count],
            override=override,
            overridden=overrides.marked,
            override_hidden_until=hidden[:, count:],
            excused_category=overrides.excused,
            activity=activity if len(rows) == len(activity) else take_rows(activity, rows),
        )

    def _due(self, plan: Plan, day: float, rows: Ints, start: Floats) -> Floats:
        """A learner's own date comes before their group's, and that before the assessment's."""
        due = self.plans.due(plan, start, 7 * self.calendar.weeks)
        if self.plans.has_group_dates:
            groups = self.roster(day).group.reindex(self.learners[rows])
            self.plans.extend(due, plan, day, "group", groups.to_numpy(object))
        self.plans.extend(due, plan, day, "learner", self.learners[rows])
        return due

    def roster(self, day: float = np.inf) -> pd.DataFrame:
        """The last `name`, `email` and `group` stated for each learner, in a snapshot's order."""
        return self.enrolments.details(day)

    def attributes(self, day: float = np.inf) -> pd.DataFrame:
        """The last value stated for each enrolment attribute, in a snapshot's order."""
        return self.enrolments.attributes(day)


def _settled(totals: Marks, scheme: Scheme, end: Floats, day: float) -> Marks:
    """A formula's total grows with each mark, so it stands only from the learner's `end`."""
    running = scheme.calculated[len(scheme.items) :] & ~np.isnan(totals.mark)
    if not running.any():
        return totals
    marked = np.where(running, np.fmax(totals.marked, np.nextafter(end, 0)[:, None]), totals.marked)
    early = running & (marked >= day)
    return totals._replace(
        marked=np.where(early, np.nan, marked), mark=np.where(early, np.nan, totals.mark)
    )


def _hidden_until(scheme: Scheme, *parts: Marks) -> Floats:
    """From the marks for assessments and for categories, side by side."""
    own = [each.hidden_until for each in parts if each.hidden_until is not None]
    if not own and np.isnan(scheme.hidden_until).all():
        return np.broadcast_to(np.nan, (len(parts[0].mark), len(scheme.nodes)))
    marked = ~np.isnan(np.hstack([each.mark for each in parts]))
    return gradebook.hidden_until(scheme, np.hstack(own) if own else np.array(np.nan), marked)


def course_details(name: YearId, events: pa.Table, retractions: Retractions) -> dict[str, Any]:
    """The calendar is not data about a week: its latest version holds for the whole year."""
    standing = events.filter(~retractions.taken_back()[retractions.numbers(events)])
    if not standing.num_rows:
        raise UnknownCourseError(
            f"{' '.join(name)} has no `course` event to give its start and number of weeks"
        )
    details = standing.sort_by([("time", "ascending"), ("id", "ascending")])["detail"]
    return msgspec.json.decode(details[-1].as_py(), type=dict[str, Any])
