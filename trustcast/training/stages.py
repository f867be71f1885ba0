"""Finds past learners as they stood at a given point of their course."""

from collections.abc import Sequence

import numpy as np

from trustcast.arrays import Floats, Ints
from trustcast.models.examples import Examples
from trustcast.models.interface import MIN_LEARNERS
from trustcast.training.cohort import TrainingCohort
from trustcast.training.dataset import LazyExamples


class Stages:
    def __init__(
        self, examples: Examples | LazyExamples, cohorts: Sequence[TrainingCohort]
    ) -> None:
        self._progress = examples.progress
        self._learner_year = examples.learner // 1024 + examples.year.astype(np.uint64)
        weeks = min((each.snapshot.course.calendar.weeks for each in cohorts), default=1)
        self._half_week = 0.51 / weeks

    def matching(self, progress: Floats) -> Ints:
        """One row for each past learner and year, near one of the values of `progress`."""
        if not len(self._progress):
            return np.empty(0, int)
        if len(progress) > 1:
            progress = np.sort(progress)[(self._learner_year % len(progress)).astype(int)]
        distance = np.abs(self._progress - progress)
        near = np.flatnonzero(distance <= self._half_week)
        if len(near) < MIN_LEARNERS:
            near = np.flatnonzero(distance <= np.sort(distance)[:MIN_LEARNERS].max())
        near = near[np.argsort(distance[near], kind="stable")]
        return np.sort(near[np.unique(self._learner_year[near], return_index=True)[1]])
