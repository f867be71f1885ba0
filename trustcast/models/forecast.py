"""The distribution of each learner's final average, and all that is read off it."""

from dataclasses import dataclass, replace

import numpy as np

from trustcast.arrays import Flags, Floats, Ints
from trustcast.course.grading import Grading

STEPS = 25
# The rates t at which P(rate > t) is known. The rate is 0 below the first, and even in between.
RATES = np.linspace(0, 1, STEPS + 1)


@dataclass(frozen=True)
class Forecast:
    """final average = earned + open share × rate, all as fractions of the scale.

    >>> even = Forecast(np.array([0.3]), np.array([0.5]), 1 - RATES[None, :])
    >>> even.probabilities(Grading.usual(20)).round(2).tolist(), even.mean.round(2).tolist()
    ([[0.4, 0.4, 0.2]], [0.55])
    """

    earned: Floats
    open_share: Floats
    above: Floats  # [i, t]: P(rate > RATES[t]); the last column is 0

    @property
    def mean(self) -> Floats:
        return self.earned + self.open_share * np.trapezoid(self.above, RATES)

    def probabilities(self, grading: Grading) -> Floats:
        """Each class's probability."""
        floor = grading.classify(self.earned * grading.scale)
        reached = [
            np.where(floor <= number, 1, self._above(bound / grading.scale))
            for number, bound in enumerate(grading.bounds)
        ]
        return np.clip(np.diff(np.column_stack(reached), prepend=0, append=1), 0, 1)

    def interval(self, share: float) -> tuple[Floats, Floats]:
        """Central, unless earning nothing more is likely enough to be its lower end."""
        tail = (1 - share) / 2
        return self._quantile(tail), self._quantile(
            np.where(self.above[:, 0] < 1 - tail, share, 1 - tail)
        )

    def stretched(self, factor: float) -> "Forecast":
        """With every rate multiplied by `factor`, up to full marks."""
        place = np.append(np.minimum(np.arange(STEPS) / factor, STEPS), STEPS)
        step = np.minimum(place.astype(int), STEPS - 1)
        upper, lower = self.above[:, step], self.above[:, step + 1]
        return replace(self, above=upper + (lower - upper) * (place - step))

    def settled(self, rows: Flags, average: Floats) -> "Forecast":
        """With no doubt left about some learners."""
        earned, left = np.where(rows, average, self.earned), np.where(rows, 0, self.open_share)
        return Forecast(earned, left, self.above)

    def __getitem__(self, rows: Flags) -> "Forecast":
        return Forecast(self.earned[rows], self.open_share[rows], self.above[rows])

    def _quantile(self, share: float | Floats) -> Floats:
        wanted = np.broadcast_to(1 - share, self.earned.shape)
        step = np.clip((self.above > wanted[:, None]).sum(axis=1) - 1, 0, STEPS - 1)
        upper, lower = self._ends(step)
        part = np.clip((upper - wanted) / np.maximum(upper - lower, 1e-12), 0, 1)
        part = np.where((step == STEPS - 1) & (wanted < 0.5), 1, part)  # full marks do happen
        return np.asarray(self.earned + self.open_share * (step + part) / STEPS)

    def _above(self, average: float) -> Floats:
        rate = (average - self.earned) / np.maximum(self.open_share, 1e-12)
        place = np.clip(rate, 0, 1) * STEPS
        step = np.minimum(place.astype(int), STEPS - 1)
        upper, lower = self._ends(step)
        return np.where(self.open_share > 0, upper + (lower - upper) * (place - step), 0)

    def _ends(self, step: Ints) -> tuple[Floats, Floats]:
        rows = np.arange(len(step))
        return self.above[rows, step], self.above[rows, step + 1]
