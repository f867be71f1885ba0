"""A simulated university: what happens in each course, and when the service hears of it.

Four courses make a faculty and share its learners. Two of them are streamed, and two are in Moodle.
"""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from jobs.simulator.faults import inject
from jobs.simulator.learners import Learners
from jobs.simulator.plan import SCALE, ZONE, SimulatedCourse
from trustcast.course.calendar import Calendar
from trustcast.events.batch import YearId

START = date(2026, 11, 9)  # the day on which the released store was saved
FACULTY = 4
PAST_YEARS = 2
_FAULTS = ("wrong_scale", "lost_marks", "silent_platform", "harder_paper")
_FAULTY_EVERY = 5  # courses
_DELAYED_EVERY = 3  # weeks, for each course
_MINUTE = 1 / 1440


class Happening(NamedTuple):
    kind: str  # an event's type
    day: float
    learner: int
    assessment: int = 0
    value: float = 0  # a score, or a number of clicks
    is_correction: bool = False


@dataclass(frozen=True)
class Year:
    course: int
    ago: int
    plan: SimulatedCourse
    learners: Learners

    @property
    def in_moodle(self):
        return self.course % 2 == 1

    @property
    def faculty(self):
        return self.course // FACULTY

    def learner(self, index):
        return f"sim-{self.plan.name.year}-{self.faculty:03}-{index:04}"

    def instant(self, day):
        return self.plan.calendar.instant(day // _MINUTE * _MINUTE)

    def between(self, first, last):
        """What happens from one day up to another."""
        own, found = self.learners, []

        def within(days):
            return zip(
                *(x.tolist() for x in np.nonzero((first <= days) & (days < last))), strict=True
            )

        found += [Happening("withdrawal", own.left[i], i) for (i,) in within(own.left)]
        found += [Happening("submission", own.handed_in[x], *x) for x in within(own.handed_in)]
        found += [Happening("mark", own.marked[x], *x, own.score[x]) for x in within(own.marked)]
        days = np.where(own.clicks > 0, np.arange(own.clicks.shape[1]), np.nan)
        for i, day in within(days):
            hour = 8 + (7 * i + 5 * day) % 14
            found.append(Happening("activity", day + hour / 24, i, value=own.clicks[i, day]))
        return found


class University:
    def __init__(self, courses, learners, weeks):
        self.weeks, self.calendar = weeks, Calendar(START, weeks, ZONE)
        self.years = [
            _year(course, ago, learners, weeks)
            for course in range(courses)
            for ago in range(PAST_YEARS, -1, -1)
        ]
        self.running = [year for year in self.years if not year.ago]

    def history(self):
        return ((year, year.between(0, np.inf)) for year in self.years if year.ago)

    def on_time(self, week):
        """What is heard of a week before its run. In a delayed week, some marks are wrong."""
        for year in self.running:
            yield year, [
                _wrong(each) if self._is_delayed(year, week, each) else each
                for each in self._week(year, week)
                if each.kind == "mark" or not self._is_delayed(year, week, each)
            ]  # fmt: skip

    def late(self, week):
        """The rest of that week, and the right marks."""
        for year in self.running:
            yield year, [
                _corrected(each) if each.kind == "mark" else each
                for each in self._week(year, week)
                if self._is_delayed(year, week, each)
            ]  # fmt: skip

    def after_the_end(self):
        return ((year, year.between(7 * self.weeks, np.inf)) for year in self.running)

    def _week(self, year, week):
        return year.between(7 * week - 7, 7 * week)

    def _is_delayed(self, year, week, happening):
        delayed = (year.course + week) % _DELAYED_EVERY == 0 and happening.learner % 3 == 0
        return delayed and happening.kind != "withdrawal"


def _wrong(mark):
    return mark._replace(value=SCALE - mark.value, day=int(mark.day))


def _corrected(mark):
    return mark._replace(is_correction=True, day=max(mark.day, int(mark.day) + 2 * _MINUTE))


def _year(course, ago, size, weeks):
    rng, start = np.random.default_rng([course, ago]), START - timedelta(weeks=52 * ago)
    name = YearId(f"faculty{course // FACULTY:03}-{'abcd'[course % FACULTY]}", str(start.year))
    plan = SimulatedCourse.of(name, start, weeks, rng)
    learners = _starting_together(Learners.of(np.arange(size), plan, rng), weeks)
    if not ago and course % _FAULTY_EVERY == 0:
        fault = _FAULTS[course // _FAULTY_EVERY % len(_FAULTS)]
        learners = inject(learners, fault, 7 * round(weeks / 3), rng)
    return Year(course, ago, plan, learners)


def _starting_together(learners, weeks):
    """Moodle's due dates are the same for everyone."""
    start = learners.start[:, None]
    return replace(
        learners,
        start=0 * learners.start,
        left=learners.left - learners.start,
        handed_in=learners.handed_in - start,
        marked=learners.marked - start,
        clicks=np.take_along_axis(learners.clicks, start.astype(int) + np.arange(7 * weeks), 1),
    )
