"""How far the school's own history takes over from the starter model.

Each past year is a noisy reading of how this course differs from the starter. Readings are weighed
by their precision, in units in which the starter's own is 1. So nothing changes at a threshold.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trustcast.training.cohort import TrainingCohort
from trustcast.training.outcomes import unassessed_share

BORROW_BELOW = 100  # of its own finished learners: other courses have faded out by this many
_EQUAL_LEARNERS = 30  # whose sampling variance equals the starter's error
_YEAR_VARIANCE = 0.03  # between a course's years
_COURSE_VARIANCE = 1.0  # between a school's courses
_UNASSESSED_ERROR = 10  # the starter knows only coursework, so it is worse with an outside exam


@dataclass(frozen=True)
class Evidence:
    precisions: tuple[float, ...]  # of each cohort
    own_learners: int
    starter: float  # the three shares of the forecast, which add up to 1
    borrowed: float
    own: float

    @property
    def foreign(self) -> float:
        """The share that does not rest on the course's own past."""
        return self.starter + self.borrowed

    @property
    def shrinkage(self) -> float:
        """How much of a correction is kept. Weight decay already allows for few learners."""
        return self.borrowed + self.own * (1 + self.starter)

    @property
    def takeover(self) -> float:
        """Near 1 only with a past of its own that is large enough to be learnt from afresh."""
        return self.own**4

    @property
    def learners(self) -> float:
        """How many of this very year's learners all of it is worth."""
        return _EQUAL_LEARNERS * sum(self.precisions)

    @classmethod
    def of(cls, cohorts: Sequence[TrainingCohort], course: str) -> "Evidence":
        sizes = np.array([cohort.usable.sum() for cohort in cohorts], float)
        own = np.array([cohort.name.course == course for cohort in cohorts], bool)
        variance = _EQUAL_LEARNERS / sizes + np.where(own, _YEAR_VARIANCE, _COURSE_VARIANCE)
        fade = max(1 - sizes[own].sum() / BORROW_BELOW, 0)
        unassessed = unassessed_share((each.snapshot, each.usable) for each in cohorts)
        precisions = np.where(own, 1, fade) * (1 + _UNASSESSED_ERROR * unassessed) / variance
        shares = np.array([1, precisions[~own].sum(), precisions[own].sum()])
        return cls(
            tuple(precisions.tolist()), int(sizes[own].sum()), *(shares / shares.sum()).tolist()
        )
