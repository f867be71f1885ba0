"""What a year's report needs to know of its learners, beside their predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trustcast.arrays import Flags
from trustcast.course.definition import Course
from trustcast.events.batch import YearId
from trustcast.facts.records import LearnerRecord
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
    records: Mapping[str, LearnerRecord], visits: Mapping[str, Sequence[int]], weeks: int
) -> Flags:
    """`YearProfile.active`, from what is stored."""
    active = np.zeros((len(records), weeks), bool)
    for row, (learner, record) in enumerate(records.items()):
        visited = np.array(visits.get(learner, ()), int) // 7
        active[row, visited[(visited >= 0) & (visited < weeks)]] = True
        for first, last in record.periods:
            active[row, max(first // 7, 0) : max(last // 7 + 1, 0)] = True
    return active
