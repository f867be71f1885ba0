"""The distribution of each learner's final average, and all that is read off it."""

from dataclasses import dataclass, replace

import numpy as np

from trustcast.arrays import Flags, Floats, Ints, take_rows
from trustcast.course.grading import Grading

STEPS = 25
# The rates t at which P(rate > t) is known. The rate has an atom at 0, and is uniform between them.
RATES = np.linspace(0, 1, STEPS + 1)


@dataclass(frozen=True)
class Forecast:
    """final average = earned + open share × rate, all as fractions of the scale.

    >>> uniform = Forecast(np.array([0.3]), np.array([0.5]), 1 - RATES[None, :])
    >>> uniform.probabilities(Grading.usual(20)).round(2).tolist(), uniform.mean.round(2).tolist()
    ([[0.4, 0.4, 0.2]], [0.55])
    """

    earned: Floats
    open_share: Floats
    survival: Floats  # [i, t]: P(rate > RATES[t]); the last column is 0

    @property
    def mean(self) -> Floats:
        rate = (self.survival.sum(axis=1) - self.survival[:, 0] / 2) / STEPS  # by trapezoids
        return np.asarray(self.earned + self.open_share * rate)

    def probabilities(self, grading: Grading) -> Floats:
        """Each class's probability."""
        worst_class = grading.classify(self.earned * grading.scale)
        cumulative = [
            np.where(worst_class <= number, 1, self._exceeds(bound / grading.scale))
            for number, bound in enumerate(grading.bounds)
        ]
        ends = np.array([np.zeros_like(self.earned), *cumulative, np.ones_like(self.earned)])
        return np.asarray((ends[1:] - ends[:-1]).clip(0, 1).T)

    def reaches(self, average: float) -> Floats:
        """The probability of ending with at least this average."""
        return np.where(np.round(self.earned - average, 9) >= 0, 1, self._exceeds(average))

    def interval(self, coverage: float) -> tuple[Floats, Floats]:
        """Central, unless earning nothing more is likely enough to be its lower end."""
        tail = (1 - coverage) / 2
        upper = np.where(self.survival[:, 0] < 1 - tail, coverage, 1 - tail)
        return self._quantile(tail), self._quantile(upper)

    def scaled(self, factor: float) -> "Forecast":
        """With every rate multiplied by `factor`, up to full marks."""
        if factor == 1:
            return self
        position = np.append(np.minimum(np.arange(STEPS) / factor, STEPS), STEPS)
        step = np.minimum(position.astype(int), STEPS - 1)
        upper, survival = (self.survival.T.take(each, axis=0).T for each in (step, step + 1))
        survival -= upper
        survival *= position - step
        survival += upper
        return replace(self, survival=survival)

    def settled(self, rows: Flags, average: Floats) -> "Forecast":
        """With the final average of some learners known."""
        earned = np.where(rows, average, self.earned)
        return Forecast(earned, np.where(rows, 0, self.open_share), self.survival)

    def __getitem__(self, rows: Flags) -> "Forecast":
        return Forecast(self.earned[rows], self.open_share[rows], take_rows(self.survival, rows))

    def _quantile(self, level: float | Floats) -> Floats:
        target = np.broadcast_to(1 - level, self.earned.shape)
        step = np.clip((self.survival > target[:, None]).sum(axis=1) - 1, 0, STEPS - 1)
        upper, lower = self._bracket(step)
        fraction = np.clip((upper - target) / np.maximum(upper - lower, 1e-12), 0, 1)
        fraction = np.where((step == STEPS - 1) & (target < 0.5), 1, fraction)  # reach full marks
        return np.asarray(self.earned + self.open_share * (step + fraction) / STEPS)

    def _exceeds(self, average: float) -> Floats:
        rate = (average - self.earned) / np.maximum(self.open_share, 1e-12)
        position = np.clip(rate, 0, 1) * STEPS
        step = np.minimum(position.astype(int), STEPS - 1)
        upper, lower = self._bracket(step)
        return np.where(self.open_share > 0, upper + (lower - upper) * (position - step), 0)

    def _bracket(self, step: Ints) -> tuple[Floats, Floats]:
        flat, cells = self.survival.ravel("F"), step * len(step) + np.arange(len(step))
        return flat.take(cells), flat.take(cells + len(step))
