"""One learner's facts at one moment: their dates, work, marks and visits."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trustcast.course.definition import Course
from trustcast.course.gradebook import Gradebook
from trustcast.course.scheme import ROOT
from trustcast.facts.records import LearnerRecord, WorkRecord, YearRecord
from trustcast.facts.standings import STATES, Standings, WorkState

HIDDEN_TITLE = "Not yet shown"
RECENT_DAYS = 28
PLAN_SLACK_DAYS = 21  # a plan whose last work is due earlier than this before the end is partial
_NEGLIGIBLE = 1e-9
_CANDIDATES = 1024  # marks that are tried at once, in the search for the one needed


class WorkItem(NamedTuple):
    title: str
    share: float  # of the final grade
    due: date | None  # None where it is due at the end of the course
    state: WorkState
    mark: float | None  # on the course's scale
    late: bool | None  # None where it is not known when it was handed in
    extra_credit: bool
    hidden: bool  # from the learner, who is shown its mark as awaited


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

    def of_learners(
        self,
        records: Mapping[str, LearnerRecord],
        visits: Mapping[str, Sequence[int]],
        *,
        own: bool,
    ) -> dict[str, "LearnerFacts"]:
        """With `own`, as they may see them: with nothing that rests on a hidden mark."""
        together = list(records.values())
        standings = Standings(
            self.record, together, self.day, self.length, closed=self.closed, own=own
        )
        return {
            learner: LearnerFacts(self, record, visits.get(learner, ()), standings, row)
            for row, (learner, record) in enumerate(records.items())
        }


@dataclass(frozen=True)
class LearnerFacts:
    year: YearFacts
    record: LearnerRecord
    visit_days: Sequence[int]  # rising
    standings: Standings = field(compare=False, repr=False)
    row: int = field(compare=False)  # theirs in `standings`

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
        pieces, shares = self._pieces, self._gradebook.all_shares[self.row].tolist()
        columns = sorted(range(len(pieces)), key=lambda column: pieces[column].due)
        return [self._item(column, shares[column]) for column in columns]

    def count(self, *states: WorkState) -> int:
        counts = self.standings.counts
        return sum([counts[state][self.row] for state in states])

    @property
    def timing(self) -> tuple[int, int]:
        """How many pieces of work were handed in at a known time, and how many of those late."""
        return self.standings.timing[self.row]

    @property
    def stated_totals(self) -> list[tuple[str, float | None]]:
        """The categories whose total is stated, on the course's scale, or None if it is excused."""
        scheme, book = self.year.record.scheme, self._gradebook
        found = []
        for place in self.record.totals:
            node, mark = scheme.nodes[len(scheme.items) + place], book.override[self.row, place]
            excused = book.excused_category[self.row, place]
            if node.id != ROOT and (excused or not math.isnan(mark)):
                title = self._title(len(scheme.items) + place)
                found.append((title, None if excused else float(mark) * self._scale))
        return found

    @property
    def unannounced(self) -> float:
        """The share of the final grade that is kept for work not yet announced."""
        return float(self._gradebook.unannounced_share[self.row])

    @property
    def earned(self) -> float:
        """The final grade if the open work earns nothing."""
        return float(self._gradebook.earned[self.row]) * self._scale

    @property
    def open_share(self) -> float:
        """The share of the final grade that has no mark yet."""
        return round(float(self._gradebook.open_share[self.row]), 12)

    @cached_property
    def average(self) -> float | None:
        """What the marks so far come to; their plain mean if none carries weight."""
        average = float(self._gradebook.so_far[self.row])
        return None if math.isnan(average) else average * self._scale

    @cached_property
    def final_grade(self) -> float | None:
        """Once the school has stated it, the year has closed, or all of the work is marked."""
        hidden_until = self.record.final_hidden_until
        if self.standings.own and hidden_until is not None and hidden_until > self.year.day:
            return None
        if self._happened(self.record.outcome_day) or self.year.closed:
            return self.record.average if self.year.record.graded else None
        complete = self.year.course.total_weight or not self._plan_stops_early
        all_marked = self._gradebook.is_complete[self.row] and self.average is not None
        return self.earned if complete and all_marked else None

    def mark_needed(self, place: int, decimals: int) -> float | None:
        """The lowest mark on all the open work, to `decimals`, from which they end in class
        `place` or a better one. None where full marks would not do.
        """
        grading, steps = self.year.course.grading, 10**decimals
        low, high = 0, math.ceil(grading.scale * steps)
        while True:
            tried = np.unique(np.linspace(low, high, _CANDIDATES).round())
            rates = np.minimum(tried / steps / grading.scale, 1)
            ends = self._gradebook[np.full(len(tried), self.row)].at(rates) * grading.scale
            short = np.flatnonzero(grading.classify(ends) > place)
            if not len(short):
                return 0
            if short[-1] == len(tried) - 1:
                return None
            low, high = int(tried[short[-1]]), int(tried[short[-1] + 1])
            if high - low == 1:
                return min(high / steps, grading.scale)

    def has_marks_since(self, week: int, read_until: datetime) -> bool:
        """Whether their released marks have changed since the run for `week` read them."""
        changed, arrived = self.record.marks_changed, self.record.marks_arrived
        if changed is not None and changed > self.year.day:  # some are dated ahead of the clock
            changed = max(filter(self._happened, self._mark_days), default=None)
        newer = changed is not None and changed >= 7 * week
        return newer or (arrived is not None and arrived > read_until)

    def hidden_before(self, week: int) -> set[str]:
        """The scheme's `labels` for their hidden marks that were given by the end of `week`."""
        labels, count = self.year.record.scheme.labels, len(self.record.work)
        totals = ((count + place, total) for place, total in self.record.totals.items())
        return {
            labels[column]
            for column, piece in (*enumerate(self.record.work), *totals)
            if piece.marked is not None and piece.on(self.year.day).is_hidden(self.year.day)
            if min([piece.marked, *(each.marked for each in piece.replaced)]) < 7 * week
        }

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

    @property
    def _scale(self) -> float:
        return self.year.course.grading.scale

    @property
    def _pieces(self) -> list[WorkRecord]:
        return self.standings.work[self.row]

    @cached_property
    def _gradebook(self) -> Gradebook:
        return self.standings.gradebook(self._unannounced_weight)

    @property
    def _mark_days(self) -> list[float]:
        """The days on which their marks are released."""
        return [
            max(piece.marked, piece.marked if piece.hidden_until is None else piece.hidden_until)
            for piece in self._pieces
            if piece.marked is not None
        ]

    @property
    def _plan_stops_early(self) -> bool:
        """Whether the announced work ends well before last year's did, or the course does."""
        previous = self.year.previous
        expected = previous.last_due if previous else self.year.length
        reached = max(self.year.record.last_due, self.year.day - self.record.start)
        return reached + PLAN_SLACK_DAYS < expected

    @property
    def _unannounced_weight(self) -> float:
        year = self.year
        total = year.course.total_weight or 0
        if not total and year.previous and self._plan_stops_early:
            total = year.previous.scheme.divisor
        lacking = total - year.record.scheme.divisor
        return lacking if lacking > _NEGLIGIBLE and not year.closed else 0

    def _happened(self, day: float | None) -> bool:
        return day is not None and day <= self.year.day

    def _title(self, column: int) -> str:
        hidden = self.year.record.scheme.hidden_until[column] > self.year.day
        name = self.year.record.scheme.nodes[column].name
        return HIDDEN_TITLE if hidden and self.standings.own else name

    def _item(self, column: int, share: float) -> WorkItem:
        piece, cell = self._pieces[column], (self.row, column)
        state, mark = STATES[self.standings.states[cell]], None
        if state == "marked" and piece.mark is not None:
            mark = piece.mark * self._scale
        late = bool(self.standings.late[cell]) if self.standings.timed[cell] else None
        due = None if piece.due == self._end else self.year.date(piece.due)
        extra = bool(self.year.record.scheme.optional[column])
        hidden = self._happened(piece.marked) and piece.is_hidden(self.year.day)
        return WorkItem(self._title(column), share, due, state, mark, late, extra, hidden)
