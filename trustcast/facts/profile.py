"""What a year's report needs to know of its learners, beside their predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from trustcast.arrays import Flags
from trustcast.course.definition import Course
from trustcast.events.batch import YearId
from trustcast.state import CourseYear
from trustcast.state.snapshot import LEAD


@dataclass(frozen=True)
class YearProfile:
    name: YearId
    course: Course
    weeks: int
    attributes: pd.DataFrame  # indexed by every learner who was enrolled
    groups: "pd.Series[str]"
    active: Flags  # [learner, week − 1]: whether they had any activity
    unsupported: tuple[str, ...]  # what cannot be followed in its grading scheme

    def __str__(self) -> str:
        return " ".join(self.name)

    @classmethod
    def of(cls, year: CourseYear) -> "YearProfile":
        final = year.final()
        days = final.activity[:, LEAD : LEAD + 7 * year.weeks]
        active = np.asarray(days.reshape(len(days), year.weeks, 7).any(axis=2))
        attributes = year.attributes().reindex(pd.Index(final.learners))
        groups, unsupported = year.roster()["group"], final.scheme.unsupported
        return cls(year.name, year.course, year.weeks, attributes, groups, active, unsupported)


def active_weeks(
    periods: Mapping[str, Sequence[tuple[int, int]]],
    visits: Mapping[str, Sequence[int]],
    weeks: int,
) -> Flags:
    """`YearProfile.active`, from what is stored. `periods` has every learner."""
    active, days = np.zeros((len(periods), weeks), bool), [visits.get(x, ()) for x in periods]
    visited = np.fromiter(chain.from_iterable(days), np.int32) // 7
    rows = np.repeat(np.arange(len(days), dtype=np.int32), list(map(len, days)))
    inside = (visited >= 0) & (visited < weeks)
    active[rows[inside], visited[inside]] = True
    for row, own in enumerate(periods.values()):
        for first, last in own:
            active[row, max(first // 7, 0) : max(last // 7 + 1, 0)] = True
    return active
