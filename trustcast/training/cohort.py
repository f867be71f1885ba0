"""A year as something to learn from."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from trustcast.arrays import Flags
from trustcast.events.batch import YearId
from trustcast.state import CourseYear, Snapshot
from trustcast.state.snapshot import LEAD
from trustcast.trust.weekly_predictions import keys

MOST_ROWS = 105_000  # learners × weeks: a larger year is sampled
STRAGGLERS = 0.02  # the share of a past year's results that can change without a new fit


@dataclass(frozen=True, eq=False)
class TrainingCohort:
    """A year as it was known at a run, and which of its learners can be learnt from."""

    name: YearId
    snapshot: Snapshot
    usable: Flags
    attributes: pd.DataFrame

    @classmethod
    def of(cls, year: CourseYear, day: float, served: CourseYear) -> "TrainingCohort | None":
        """With those who had finished by `day`, if any, but for those who are being predicted."""
        then = year.as_of(day)
        predicted = (day - 7 < then.end) & (year.name == served.name)
        return cls.among(year, then, then.finished & ~predicted, served.options.inputs)

    @classmethod
    def among(
        cls, year: CourseYear, then: Snapshot, usable: Flags, inputs: tuple[str, ...]
    ) -> "TrainingCohort | None":
        # Someone who was never there at the end of a week has no features to learn from.
        first_run = np.maximum(then.start, then.joined) // 7 * 7 + 7
        usable = usable & ~(then.left < first_run) & (first_run - 7 < then.end)
        if not then.average[usable].any():  # its results are missing, not all zeros
            return None
        stated, most = attributes(year, then, inputs), MOST_ROWS // max(year.calendar.weeks, 35)
        if len(usable) > most:
            rows = np.sort(np.lexsort((keys(then.learners), ~usable))[:most])
            then, usable, stated = then.only(rows), usable[rows], stated.iloc[rows]
        return cls(year.name, then, usable, stated)

    def stands_for(self, later: "TrainingCohort") -> bool:
        """Whether nearly everyone who can be learnt from `later` is here, with the same result."""
        was, now = self.snapshot, later.snapshot
        if not np.array_equal(was.learners, now.learners):
            return False
        changed = (self.usable != later.usable) | (later.usable & (was.average != now.average))
        return bool(changed.sum() <= STRAGGLERS * later.usable.sum())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TrainingCohort) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    @cached_property
    def digest(self) -> str:
        """Changes whenever anything that would be learnt from does."""
        then = self.snapshot
        days = LEAD + int(then.end[self.usable].max()) + 7
        arrays = (
            keys(then.learners), self.usable, then.start, then.joined, then.left, then.outcome,
            then.share, then.due, then.handed_in, then.marked, then.mark, then.activity[:, :days],
        )  # fmt: skip
        found = hashlib.sha1(repr((self.name, then.course)).encode(), usedforsecurity=False)
        found.update(self.attributes.to_csv().encode() if self.attributes.size else b"")
        for array in arrays:
            found.update(np.ascontiguousarray(array).data)
        return found.hexdigest()


def attributes(year: CourseYear, then: Snapshot, names: tuple[str, ...]) -> pd.DataFrame:
    """The named enrolment attributes of a snapshot's learners."""
    if not names:
        return pd.DataFrame(index=range(len(then.learners)))
    return year.attributes(then.day).reindex(columns=list(dict.fromkeys(names)))
