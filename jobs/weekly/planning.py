"""Deciding at each tick which weeks are queued, and which published ones must be run again."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Any

from jobs.weekly.course_changes import changes
from jobs.weekly.sync_gate import SyncGate
from trustcast.course.definition import Course
from trustcast.course.options import CourseOptions
from trustcast.course.timetable import Timetable
from trustcast.events.batch import YearId
from trustcast.models.code_version import code_version
from trustcast.state.in_memory import OptionsFor
from trustcast.store.database import YEARS_IN_A_WRITE, Store
from trustcast.store.events.year_versions import ALWAYS
from trustcast.store.runs import provenance, queue, results, revisions, schedule
from trustcast.store.runs.queue import REVISION, OpenRun
from trustcast.store.runs.revisions import Cause
from trustcast.store.runs.schedule import ScheduledYear
from trustcast.training.evidence import BORROW_BELOW
from trustcast.training.likeness import shortlist

FEED_WAIT = timedelta(days=7)  # for a feed that is wholly absent from a first run


@dataclass(frozen=True)
class Task:
    name: YearId
    details: dict[str, Any] | None  # the `course` event that it was planned under
    closed: bool  # whether its realised view may be due
    inputs: str | None = None  # a digest of all that could end its wait for a feed


def timetable(year: ScheduledYear, options: CourseOptions) -> Timetable | None:
    return Timetable(year.course.calendar, year.weeks or 0, options) if year.course else None


def due_weeks(year: ScheduledYear, options: CourseOptions, now: datetime) -> range:
    """The weeks that the service should have published by now."""
    dates = timetable(year, options)
    if not dates or not year.learners or (year.history and dates.ends_at <= now):
        return range(0)
    return dates.weeks_due(now)


def accepts_late_data(year: ScheduledYear, options: CourseOptions, now: datetime) -> bool:
    """Whether its last published week is still the current one."""
    is_open = year.closes_at is not None and now < year.closes_at
    return bool(
        is_open and year.current and year.current.week == len(due_weeks(year, options, now))
    )


@dataclass(frozen=True)
class Planner:
    store: Store
    options: OptionsFor
    now: datetime
    topic: str | None
    late_delay_seconds: float  # how long late data are left to gather before they are looked at
    syncs: bool

    def plan(self) -> tuple[dict[YearId, ScheduledYear], SyncGate]:
        """Bring the queue up to date. Returns the years as they were read for that."""
        with self.store.read() as db:
            years, gate = schedule.years(db), SyncGate.read(db, self.now, configured=self.syncs)
        self._request_for_late_data(years)
        for year in years.values():
            self._request_for_definition(year)
            self._drop_outdated(year)
            self._queue_revision(year)
        self._queue_weeks(years, gate)
        return years, gate

    def held_for_sync(self, years: Mapping[YearId, ScheduledYear], gate: SyncGate) -> list[YearId]:
        return [
            name
            for name, year in years.items()
            if not all(gate.has_read(year, week) for week in self._owed(year)[-1:])
        ]

    def awaits_sync(self, years: Mapping[YearId, ScheduledYear], gate: SyncGate) -> bool:
        synced = (years[name] for name in gate.read_until if name in years)
        return any(
            gate.awaits_sync(each, week) for each in synced for week in self._owed(each)[-1:]
        )

    def _owed(self, year: ScheduledYear) -> range:
        due = due_weeks(year, self.options(year.name.course), self.now)
        return due[year.current.week if year.current else 0 :]

    def _request(self, year: ScheduledYear, cause: Cause, first_week: int) -> None:
        if first_week < year.requested.get(cause, first_week + 1):
            with self.store.write() as db:
                revisions.request(db, year.name, cause, first_week)
            year.requested[cause] = first_week

    def _request_for_definition(self, year: ScheduledYear) -> None:
        if not (year.current and year.current.details and year.course):
            return
        if year.current.details != year.details:
            for cause, week in changes(Course.of(year.current.details), year.course):
                if week <= year.current.week:
                    self._request(year, cause, week)
        elif year.current.week > (year.weeks or 0) and year.realised_version is None:
            self._request(year, "calendar", (year.weeks or 0) + 1)

    def _request_for_late_data(self, years: Mapping[YearId, ScheduledYear]) -> None:
        by_course = defaultdict(list)
        for year in years.values():
            by_course[year.name.course].append(year)
        would_borrow = cache(partial(self._would_borrow, years))
        changed = {name: year.changed_from for name, year in years.items() if year.changed_from}
        open_until = self._open_until(years) if changed else {}
        latest = max(open_until.values(), default=ALWAYS)
        for name, since in changed.items():
            year = years[name]
            lends = _has_ended(year, self.now)
            readers = self._readers(year, years, by_course[year.name.course]) if lends else [year]
            if lends and since < latest:
                readers += would_borrow()[year.name]
            if any(run.state == "running" for each in readers for run in each.open_runs):
                continue  # a run under way may not have seen the change
            late = [each for each in readers if since < open_until.get(each.name, ALWAYS)]
            for reader in late:
                self._request(reader, "late_data", reader.current.week if reader.current else 1)
            if late or lends:
                with self.store.write() as db:
                    schedule.clear_changes(db, year)

    def _readers(
        self, year: ScheduledYear, years: Mapping[YearId, ScheduledYear], own: list[ScheduledYear]
    ) -> list[ScheduledYear]:
        """The years of its own course, and those that have borrowed from it."""
        with self.store.read() as db:
            borrowers = provenance.weeks_that_read(db, year.name)
        return own + [years[name] for name in borrowers if name.course != year.name.course]

    def _would_borrow(
        self, years: Mapping[YearId, ScheduledYear]
    ) -> Mapping[YearId, list[ScheduledYear]]:
        """For each ended year, the open ones that are short of history and have it shortlisted."""
        courses = {name: year.course for name, year in years.items() if year.course}
        found = defaultdict(list)
        with self.store.read() as db:
            for name, year in years.items():
                is_open = accepts_late_data(year, self.options(name.course), self.now)
                run = results.last_run(db, name) if is_open else None
                if run and run.training.own_learners < BORROW_BELOW:
                    instant = courses[name].calendar.week_end(run.week)
                    for lender in shortlist(name, courses[name], courses, instant):
                        found[lender].append(year)
        return found

    def _open_until(self, years: Mapping[YearId, ScheduledYear]) -> dict[YearId, datetime]:
        """For each year that accepts late data, the moment before which they are late."""
        return {
            name: year.course.calendar.week_end(year.current.week)
            for name, year in years.items()
            if year.course and year.current
            if accepts_late_data(year, self.options(name.course), self.now)
        }

    def _drop_outdated(self, year: ScheduledYear) -> None:
        """Open runs follow a change of the year's dates, of `delay_hours` or of the topic."""
        if not year.open_runs:
            return
        dates = timetable(year, self.options(year.name.course)) if year.learners else None

        def outdated(run: OpenRun) -> bool:
            if run.end_offsets and self.topic not in run.end_offsets:
                return True
            if run.week == REVISION:
                return False
            return not dates or run.week > dates.weeks or run.due_at != dates.due_at(run.week)

        if weeks := [run.week for run in year.open_runs if outdated(run)]:
            with self.store.write() as db:
                queue.drop(db, year.name, weeks)
            year.open_runs = [run for run in year.open_runs if run.week not in weeks]

    def _queue_revision(self, year: ScheduledYear) -> None:
        if year.requested and not any(run.week == REVISION for run in year.open_runs):
            delay = self.late_delay_seconds if year.requested.keys() == {"late_data"} else 0
            with self.store.write() as db:
                queue.add_revision(db, year.name, self.now, delay)

    def _queue_weeks(self, years: Mapping[YearId, ScheduledYear], gate: SyncGate) -> None:
        owed = [(name, due) for name in sorted(years) if (due := self._unqueued(years[name], gate))]
        for first in range(0, len(owed), YEARS_IN_A_WRITE):
            with self.store.write() as db:
                for name, due in owed[first : first + YEARS_IN_A_WRITE]:
                    year = years[name]
                    first_run = not year.current or year.current.week < year.ever_published
                    queue.add(db, name, due, self.now + FEED_WAIT if first_run else None)

    def _unqueued(self, year: ScheduledYear, gate: SyncGate) -> dict[int, datetime]:
        """The weeks to queue, and when each is due."""
        queued = {run.week for run in year.open_runs}
        new = [
            each for each in self._owed(year) if each not in queued and gate.has_read(year, each)
        ]
        dates = timetable(year, self.options(year.name.course)) if new else None
        return {week: dates.due_at(week) for week in new} if dates else {}

    def tasks(
        self, years: Mapping[YearId, ScheduledYear], gate: SyncGate, *, force: bool
    ) -> tuple[list[Task], list[OpenRun]]:
        """The years with work that can start, and the blocked runs whose inputs are unchanged."""
        ended = sorted(name for name, year in years.items() if _has_ended(year, self.now))
        lenders = _digest([(name, years[name].records_version) for name in ended])
        tasks, blocked, waiting = [], [], defaultdict(list)
        with self.store.read() as db:
            for run in queue.open_runs(db):
                waiting[run.name].append(run)
            for name, year in sorted(years.items()):
                if gate.is_part_way(name):
                    continue
                if ready := queue.ready(db, waiting[name], self.now, force):
                    inputs = self._inputs(year, ready, lenders)
                    if all(run.blocked_on == inputs for run in ready):
                        blocked.append(ready[0])
                    else:
                        tasks.append(Task(name, year.details, year.is_closed(self.now), inputs))
                elif year.current and not waiting[name] and year.to_close(self.now):
                    tasks.append(Task(name, year.details, closed=True))
        return tasks, blocked

    def _inputs(self, year: ScheduledYear, ready: list[OpenRun], lenders: str) -> str:
        options, until = self.options(year.name.course), ready[0].wait_until
        waited = bool(until and until <= self.now)
        return _digest((lenders, options, code_version("trustcast.step"), year.version, waited))


def _has_ended(year: ScheduledYear, now: datetime) -> bool:
    """Whether it can be learnt from."""
    return year.course is not None and year.course.calendar.has_ended(now)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
