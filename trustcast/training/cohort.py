"""A year as training data."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
import pandas as pd

from trustcast.arrays import Flags, Keys
from trustcast.events.batch import YearId
from trustcast.state import CourseYear, Snapshot
from trustcast.state.past_year import PastYear
from trustcast.state.snapshot import LEAD
from trustcast.training import outcomes
from trustcast.trust.weekly_predictions import keys

MAX_ROWS = 105_000  # learners × weeks: a larger year is sampled
REFIT_SHARE = 0.02  # the share of a past year's results that can change without a new fit


@dataclass(frozen=True, eq=False)
class TrainingCohort:
    """A year as it was known at a run, and which of its learners can be learnt from."""

    name: YearId
    snapshot: Snapshot
    usable: Flags
    attributes: pd.DataFrame

    @classmethod
    def of(cls, year: PastYear, snapshot: Snapshot, served: CourseYear) -> "TrainingCohort | None":
        """The learners who had finished, except any who are still being predicted."""
        predicted = (snapshot.day - 7 < snapshot.end) & (year.name == served.name)
        return cls.among(year, snapshot, snapshot.finished & ~predicted, served.options.inputs)

    @classmethod
    def among(
        cls, year: PastYear, snapshot: Snapshot, usable: Flags, inputs: tuple[str, ...]
    ) -> "TrainingCohort | None":
        # A learner who was never enrolled at the end of a week has no features.
        first_run = np.maximum(snapshot.start, snapshot.joined) // 7 * 7 + 7
        usable = usable & ~(snapshot.left < first_run) & (first_run - 7 < snapshot.end)
        if not snapshot.average[usable].any():  # all zeros means that the results are missing
            return None
        attributes = input_attributes(year, snapshot, inputs)
        max_learners = MAX_ROWS // max(year.calendar.weeks, 35)
        if len(usable) > max_learners:
            rows = np.sort(np.lexsort((keys(snapshot.learners), ~usable))[:max_learners])
            snapshot, usable, attributes = snapshot.only(rows), usable[rows], attributes.iloc[rows]
        return cls(year.name, snapshot, usable, attributes)

    def approximates(self, later: "TrainingCohort") -> bool:
        """Whether nearly everyone who is usable in `later` is usable here, with the same result."""
        old, new = self.snapshot, later.snapshot
        if not np.array_equal(old.learners, new.learners):
            return False
        corrected = (old.average != new.average) | (old.not_pass != new.not_pass)
        changed = (self.usable != later.usable) | (later.usable & corrected)
        return bool(changed.sum() <= REFIT_SHARE * later.usable.sum())

    @cached_property
    def keys(self) -> Keys:
        return keys(self.snapshot.learners)

    @cached_property
    def mismatch(self) -> str | None:
        """Why it must not be learnt from, if its stated outcomes contradict its marks."""
        return outcomes.mismatch(self.snapshot, self.usable)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TrainingCohort) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    @cached_property
    def digest(self) -> str:
        """A hash of all that training reads: every array, up to the last usable week."""
        days = LEAD + int(self.snapshot.end[self.usable].max()) + 7
        snapshot = replace(self.snapshot, activity=self.snapshot.activity[:, :days])
        values = tuple(getattr(snapshot, field.name) for field in fields(snapshot))
        plan = (self.name, snapshot.course, snapshot.scheme, snapshot.missing_work)
        digest = hashlib.sha1(repr(plan).encode(), usedforsecurity=False)
        digest.update(self.attributes.to_csv().encode() if self.attributes.size else b"")
        for array in _arrays((self.usable, values)):
            digest.update(array.ravel("F").data)
        return digest.hexdigest()


def _arrays(value: object) -> Iterator[np.ndarray]:
    """The arrays in nested tuples, with text replaced by its hashes."""
    if isinstance(value, np.ndarray):
        yield keys(value) if value.dtype == object else value
    elif isinstance(value, tuple):
        for item in value:
            yield from _arrays(item)


def input_attributes(year: PastYear, snapshot: Snapshot, names: tuple[str, ...]) -> pd.DataFrame:
    """The named enrolment attributes of a snapshot's learners."""
    if not names:
        return pd.DataFrame(index=range(len(snapshot.learners)))
    return year.attributes(snapshot.day).reindex(columns=list(dict.fromkeys(names)))
