"""Which week of which course stands for each calendar week."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trustcast import suppression
from trustcast.arrays import Flags, Floats, Ints
from trustcast.events.batch import YearId
from trustcast.programs.course_tallies import CourseTallies
from trustcast.programs.options import ProgramOptions
from trustcast.programs.records import LIVE, Records

# Of the error in a year's beliefs, the share of the variance that all courses are taken to share.
SHARED = 0.5


@dataclass(frozen=True)
class Timeline:
    courses: Sequence[CourseTallies]
    programs: Mapping[str, ProgramOptions]
    since: int = 0  # the first calendar week that is pooled

    @cached_property
    def membership(self) -> Flags:
        """[program, course]"""
        return membership_of(self.programs, [course.name for course in self.courses])

    @cached_property
    def weeks(self) -> range:
        ends = [(each.offset + 1, each.offset + each.last) for each in self.courses]
        firsts, lasts = zip(*ends or [(1, 0)], strict=True)
        return range(max(min(firsts), self.since), max(lasts) + 1)

    @cached_property
    def _course_weeks(self) -> Ints:
        found = np.zeros((len(self.weeks), len(self.courses)), np.int64)
        for column, course in enumerate(self.courses):
            own = np.array(self.weeks) - course.offset
            # A course whose week ends later in the calendar week has not published it yet.
            own[(own == course.last + 1) & (own <= course.weeks)] = course.last
            predicted = (Records(course.records[:, :, LIVE]).learners > 0).any(axis=1)
            found[:, column] = np.where(np.isin(own, np.flatnonzero(predicted)), own, 0)
        return found

    def course_weeks(self, week: int) -> Ints:
        """For each course, its week that stands for a calendar week, or 0 if it has none."""
        return np.asarray(self._course_weeks[week - self.weeks.start])

    def records(self, week: int) -> tuple[Ints, Records]:
        """The courses of a calendar week, and their records: [course, subject, view]."""
        own = self.course_weeks(week)
        courses = np.flatnonzero(own)
        found = [self.courses[each].records[own[each]] for each in courses.tolist()]
        return courses, Records(np.array(found))

    def pooled_membership(self, courses: Ints, records: Records, subject: int) -> Flags:
        """[program, course] for a week's `records`, without the courses that cannot be pooled.

        Where a served outside model missed learners, the risks cover more than the classes do.
        """
        learners = records.learners[:, :, LIVE]
        own = np.where(np.isnan(learners[:, subject]), learners[:, 0], learners[:, subject])
        membership = self.membership[:, courses] & (own > 0)
        return membership & suppression.poolable(membership, own)


def membership_of(programs: Mapping[str, ProgramOptions], years: Collection[YearId]) -> Flags:
    """[program, year]"""
    rows = [[program.has(name.course) for name in years] for program in programs.values()]
    return np.array(rows, bool).reshape(len(rows), len(years))


def pooled_error(weights: Floats, errors: Floats) -> Floats:
    """The standard deviation of a weighted mean of errors that are partly SHARED.

    `weights` is [..., course]. However many the courses are, the shared part stays:

    >>> pooled_error(np.ones(1), np.ones(1)), pooled_error(np.ones(1000), np.ones(1000)).round(2)
    (np.float64(1.0), np.float64(0.71))
    """
    parts = weights * errors
    variance = SHARED * parts.sum(axis=-1) ** 2 + (1 - SHARED) * (parts**2).sum(axis=-1)
    pooled: Floats = np.sqrt(variance) / np.maximum(weights.sum(axis=-1), 1e-9)
    return pooled
