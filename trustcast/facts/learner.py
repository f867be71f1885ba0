"""One learner's facts at one moment: their dates, work, marks and visits."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Literal, NamedTuple

from trustcast.course.definition import Course
from trustcast.facts.records import LearnerRecord, WorkRecord, YearRecord

RECENT_DAYS = 28
PLAN_SLACK_DAYS = 21  # a plan whose last work is due earlier than this before the end is partial
_NEGLIGIBLE = 1e-9

# "no_mark" is past its date in a course that records no submissions: it may be missing or waiting.
WorkState = Literal[
    "marked", "waiting", "missing", "no_mark", "due_today", "to_come", "before_start", "excused"
]


class WorkItem(NamedTuple):
    title: str
    share: float  # of the final grade
    due: date | None  # None where it is due at the end of the course
    state: WorkState
    mark: float | None  # on the course's scale
    late: bool | None  # None where it is not known when it was handed in


class Visits(NamedTuple):
    """Counts are None where totals over several days hide on which days the learner came."""

    last: tuple[date, date] | None  # the first and last date on which the last visit can have been
    days_since: int | None  # since the later of those
    recent_days: int | None  # with a visit, among the last RECENT_DAYS
    total_days: int | None


@dataclass(frozen=True)
class YearFacts:
    """What all of a year's learners share, as of `now`."""

    record: YearRecord
    now: datetime
    closed: bool = False
    has_clicks: bool | None = False  # None where clicks have not been read
    previous: YearRecord | None = None  # the course's last closed year

    @cached_property
    def course(self) -> Course:
        return Course.of(self.record.details)

    @cached_property
    def day(self) -> float:
        return self.course.calendar.day(self.now)

    @cached_property
    def length(self) -> int:
        return 7 * self.course.calendar.weeks

    def date(self, day: float) -> date:
        return date.fromordinal(self.course.calendar.start.toordinal() + math.floor(day))


@dataclass(frozen=True)
class LearnerFacts:
    year: YearFacts
    record: LearnerRecord
    visit_days: Sequence[int] = ()  # rising

    @property
    def start(self) -> date:
        return self.year.date(self.record.start)

    @property
    def last_day(self) -> date:
        return self.year.date(self._end - 1)

    @property
    def started(self) -> bool:
        return self.record.start <= self.year.day

    @property
    def ended(self) -> bool:
        return self._end <= self.year.day

    @property
    def days_enrolled(self) -> int:
        return max(min(math.floor(self.year.day) + 1, int(self._end)) - int(self.record.start), 0)

    @cached_property
    def work(self) -> list[WorkItem]:
        """In the order in which it falls due."""
        plan, pieces = self.year.record, self._pieces
        total, end = self._total_weight or 1, self._end
        items = [
            self._item(title, weight / total, piece, end)
            for title, weight, piece in zip(plan.titles, self._weights, pieces, strict=True)
        ]
        return [items[n] for n in sorted(range(len(items)), key=lambda n: pieces[n].due)]

    def count(self, *states: WorkState) -> int:
        return sum(map(self._states.count, states))

    @property
    def unannounced(self) -> float:
        """The share of the final grade that is kept for work not yet announced."""
        return self._unannounced_weight / (self._total_weight or 1)

    @cached_property
    def earned(self) -> float:
        """Points of the final grade that the marks so far have earned."""
        return sum(item.share * item.mark for item in self.work if item.mark is not None)

    @cached_property
    def open_share(self) -> float:
        """The share of the final grade that has no mark yet."""
        unmarked = sum(item.share for item in self.work if item.mark is None)
        return round(self.unannounced + unmarked, 12)

    @cached_property
    def average(self) -> float | None:
        """The weighted mean of the marks so far; their plain mean if none carries weight."""
        marks = [(item.share, item.mark) for item in self.work if item.mark is not None]
        if weight := sum(share for share, _ in marks):
            return self.earned / weight
        return sum(mark for _, mark in marks) / len(marks) if marks else None

    @cached_property
    def final_grade(self) -> float | None:
        """Once the school has stated it, the year has closed, or all of the work is marked."""
        stated = self.record.outcome_day
        if (stated is not None and stated <= self.year.day) or self.year.closed:
            return self.record.average if self.year.record.graded else None
        complete = self.year.course.total_weight or not self._plan_stops_early
        all_marked = self.open_share < _NEGLIGIBLE and self.average is not None
        return self.earned if complete and all_marked else None

    def mark_needed(self, place: int, decimals: int) -> float | None:
        """The lowest average on the open work, to `decimals`, that ends in class `place` or a
        better one. None where full marks would not do.
        """
        grading, steps = self.year.course.grading, 10**decimals
        lacking = grading.bounds[place] - self.earned
        near = math.floor(lacking / max(self.open_share, _NEGLIGIBLE) * steps)
        candidates = (min(n / steps, grading.scale) for n in range(near, near + 3) if n > 0)
        for mark in (0, *candidates):
            if (
                grading.class_of(self.earned + self.open_share * mark)
                in grading.classes[: place + 1]
            ):
                return mark
        return None

    def has_marks_since(self, week: int, read_until: datetime) -> bool:
        """Whether their marks have changed since the run for `week` read them."""
        changed, arrived = self.record.marks_changed, self.record.marks_arrived
        if changed is not None and changed > self.year.day:  # some are dated ahead of the clock
            changed = max(filter(self._happened, self._mark_days), default=None)
        newer = changed is not None and changed >= 7 * week
        return newer or (arrived is not None and arrived > read_until)

    @cached_property
    def visits(self) -> Visits | None:
        """None where the course has no activity data."""
        if not (self.year.has_clicks or "activity" in self.year.record.feeds):
            return None
        today = math.floor(self.year.day)
        periods = [period for period in self.record.periods if period[1] <= today]
        days = self.visit_days[: bisect_right(self.visit_days, today)]
        if periods:
            days = sorted({*days, *(last for first, last in periods if first == last)})
        spans = [*periods, *((day, day) for day in days[-1:])]
        if not spans:
            return Visits(None, None, 0, 0)
        earliest, latest = map(max, zip(*spans, strict=True))
        until = min(today, int(self._end) - 1)
        recent = bisect_right(days, until) - bisect_right(days, until - RECENT_DAYS)
        vague = [last for first, last in periods if first != last]
        return Visits(
            (self.year.date(earliest), self.year.date(latest)),
            today - latest,
            None if any(last > until - RECENT_DAYS for last in vague) else recent,
            None if vague else len(days),
        )

    @property
    def _end(self) -> float:
        return self.record.start + self.year.length

    @cached_property
    def _pieces(self) -> list[WorkRecord]:
        return [piece.on(self.year.day) for piece in self.record.work]

    @cached_property
    def _states(self) -> list[WorkState]:
        return [item.state for item in self.work]

    @property
    def _mark_days(self) -> list[float]:
        return [piece.marked for piece in self._pieces if piece.marked is not None]

    @property
    def _plan_stops_early(self) -> bool:
        """Whether the announced work ends well before last year's did, or the course does."""
        previous = self.year.previous
        expected = previous.last_due if previous else self.year.length
        reached = max(self.year.record.last_due, self.year.day - self.record.start)
        return reached + PLAN_SLACK_DAYS < expected

    @cached_property
    def _unannounced_weight(self) -> float:
        year = self.year
        total = year.course.total_weight or 0
        if not total and year.previous and self._plan_stops_early:
            total = sum(year.previous.weights)
        lacking = total - sum(year.record.weights)
        return lacking if lacking > _NEGLIGIBLE and not year.closed else 0

    @cached_property
    def _weights(self) -> list[float]:
        """Excused work has none. If no work has any, all count the same."""
        weights = self.year.record.weights
        equal = not (any(weights) or self._unannounced_weight)
        return [
            0 if piece.excused and self._happened(piece.marked) else 1 if equal else weight
            for weight, piece in zip(weights, self._pieces, strict=True)
        ]

    @property
    def _total_weight(self) -> float:
        return sum(self._weights) + self._unannounced_weight

    def _happened(self, day: float | None) -> bool:
        return day is not None and day <= self.year.day

    def _item(self, title: str, share: float, piece: WorkRecord, end: float) -> WorkItem:
        # A date with no time lasts until that day ends.
        deadline = piece.due + 1 if piece.due % 1 == 0 and piece.due != end else piece.due
        state, mark, late = self._state(piece, deadline), None, None
        if state == "marked" and piece.mark is not None:
            mark = piece.mark * self.year.course.grading.scale
        timed = state != "excused" and piece.due >= self.record.start
        if piece.submitted is not None and timed and self._happened(piece.submitted):
            late = piece.submitted > deadline
        due = None if piece.due == end else self.year.date(piece.due)
        return WorkItem(title, share, due, state, mark, late)

    def _state(self, piece: WorkRecord, deadline: float) -> WorkState:
        if self._happened(piece.marked):
            return "excused" if piece.excused else "marked"
        if self._happened(piece.submitted):
            return "waiting"
        if piece.due < self.record.start:
            return "before_start"
        if deadline <= self.year.day:
            return "missing" if "submission" in self.year.record.feeds else "no_mark"
        return "due_today" if math.ceil(deadline) - 1 == math.floor(self.year.day) else "to_come"
