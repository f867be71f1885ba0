"""Many weeks of predictions, as arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from trustcast.arrays import Flags, Floats, Ints

UNKNOWN = -1


@dataclass(frozen=True)
class Predictions:
    """n predictions among m classes. A class is given by its place in `classes`."""

    classes: tuple[str, ...]
    probabilities: Floats  # n × m
    predicted: Ints
    actual: Ints  # UNKNOWN where the true class is not known
    keys: pd.DataFrame  # those of `course`, `year` and `week` that were given
    learner: Ints  # numbered from 0; where learners were not given, each row is one
    notes: tuple[str, ...] = ()  # for the user, on how their columns were read

    def __len__(self) -> int:
        return len(self.predicted)

    def __getitem__(self, rows: Flags) -> "Predictions":
        arrays = self.probabilities[rows], self.predicted[rows], self.actual[rows]
        return Predictions(self.classes, *arrays, self.keys[rows], self.learner[rows])

    def ordered(self, classes: tuple[str, ...]) -> "Predictions":
        """With the same classes in another order."""
        old = [self.classes.index(name) for name in classes]
        new = np.append(np.argsort(old), UNKNOWN)
        arrays = self.probabilities[:, old], new[self.predicted], new[self.actual]
        return Predictions(classes, *arrays, self.keys, self.learner)

    @property
    def known(self) -> Flags:
        return np.asarray(self.actual != UNKNOWN)

    @cached_property
    def week(self) -> Ints:
        """Predictions that have no week are all of week 1."""
        return self.keys["week"].to_numpy() if "week" in self.keys else np.ones(len(self), int)

    @property
    def weeks(self) -> Ints:
        return self._factorized_weeks[1]

    @property
    def turn(self) -> Ints:
        """The place of each row's week in `weeks`."""
        return self._factorized_weeks[0]

    @cached_property
    def _factorized_weeks(self) -> tuple[Ints, Ints]:
        return pd.factorize(self.week, sort=True)

    def weekly(self, values: Floats | Flags) -> Floats:
        """Sums for each of `weeks`."""
        return np.bincount(self.turn, values, len(self.weeks)).astype(float)

    def per_learner(self, values: Floats | Flags) -> Floats:
        """Sums for each learner."""
        return np.bincount(self.learner, values).astype(float)

    def count_learners(self, rows: Flags | slice = slice(None)) -> int:
        return int(np.count_nonzero(np.bincount(self.learner[rows])))
