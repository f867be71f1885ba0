"""What one check finds in a stretch of one feed."""

from dataclasses import dataclass

import numpy as np

from trustcast.arrays import Floats
from trustcast.limits import MIN_CELL_SIZE

HANDFUL = 3  # learners; with fewer there is nothing to read
SURE = 4  # standard errors. Many readings are taken in a year, and none may alarm by chance.
WIDE = 0.15  # of the learners: what touches fewer is not a matter for the whole course


@dataclass(frozen=True)
class Measurement:
    symptom: str
    observed: float
    expected: float
    departure: float  # how far on the wrong side of what was expected
    tolerance: float  # the departure that healthy years stay within
    noise: float  # the standard error of the departure
    learners: int  # how many it was read from
    began: float  # the term day on which most of what it read starts
    touched: float = 1  # the share of all the learners whom it concerns
    stake: float = 1  # how much evidence it holds, beside another reading of the same check
    assessments: tuple[str, ...] = ()

    @property
    def sureness(self) -> float:
        return self.departure / self.noise

    @property
    def wrong(self) -> bool:
        enough = self.learners >= MIN_CELL_SIZE and self.touched >= WIDE
        return enough and self.departure >= self.tolerance and self.sureness >= SURE

    @property
    def fine(self) -> bool:
        """Well short of wrong, so that an alert does not come and go."""
        return self.departure <= min(0.6 * self.tolerance, 0.35)

    @property
    def surely_fine(self) -> bool:
        """Close to what was expected, on enough learners for that not to be luck."""
        close = self.departure <= self.tolerance / 3 + self.noise
        sure = self.departure + 2 * self.noise <= self.tolerance
        return close and sure and self.learners >= MIN_CELL_SIZE


def onset(days: Floats) -> float:
    """The first of these days, leaving out a tenth of stragglers."""
    return float(np.partition(days, len(days) // 10)[len(days) // 10])


def shortfall(observed: float, expected: float, learners: int) -> tuple[float, float]:
    """By what part a share falls short of the expected one, and the standard error of that."""
    spread = max(expected * (1 - expected), 0.1 * expected)
    return 1 - observed / expected, (spread / learners) ** 0.5 / expected
