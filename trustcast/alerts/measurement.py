"""What one check finds in a stretch of one feed."""

from dataclasses import dataclass

import numpy as np

from trustcast.arrays import Floats
from trustcast.limits import MIN_CELL_SIZE

MIN_LEARNERS = 3  # learners: fewer are not measured
MIN_Z_SCORE = 4  # high, since a year takes many measurements and none may fire by chance
MIN_TOUCHED = 0.15  # of the learners: a fault that touches fewer is not the whole course's


@dataclass(frozen=True)
class Measurement:
    symptom: str
    observed: float
    expected: float
    departure: float  # how far on the wrong side of what was expected
    tolerance: float  # the departure that healthy years stay within
    standard_error: float  # of the departure
    learners: int  # how many it was measured on
    began: float  # the term day on which the measured data start, stragglers aside
    touched: float = 1  # the share of all the learners whom it concerns
    stake: float = 1  # how much evidence it holds, beside another measurement of the same check
    assessments: tuple[str, ...] = ()

    @property
    def z_score(self) -> float:
        return self.departure / self.standard_error

    @property
    def wrong(self) -> bool:
        enough = self.learners >= MIN_CELL_SIZE and self.touched >= MIN_TOUCHED
        return enough and self.departure >= self.tolerance and self.z_score >= MIN_Z_SCORE

    @property
    def fine(self) -> bool:
        """Well short of wrong, so that an alert does not flap."""
        return self.departure <= min(0.6 * self.tolerance, 0.35)

    @property
    def surely_fine(self) -> bool:
        """Close to what was expected, on enough learners for that not to be luck."""
        close = self.departure <= self.tolerance / 3 + self.standard_error
        sure = self.departure + 2 * self.standard_error <= self.tolerance
        return close and sure and self.learners >= MIN_CELL_SIZE


def onset(days: Floats) -> float:
    """The first of these days, leaving out a tenth of stragglers."""
    return float(np.partition(days, len(days) // 10)[len(days) // 10])


def shortfall(observed: float, expected: float, learners: int) -> tuple[float, float]:
    """By what part a share falls short of the expected one, and the standard error of that."""
    spread = max(expected * (1 - expected), 0.1 * expected)
    return 1 - observed / expected, (spread / learners) ** 0.5 / expected
