"""The risk classes of a course, and the final averages that belong to each."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from trustcast import limits
from trustcast.arrays import Floats, Ints
from trustcast.errors import InputError

RESERVED = ("overall", "global")


@dataclass(frozen=True)
class Grading:
    """Classes from best to worst. `bounds[j]` parts class j from the one below it.

    >>> Grading.usual(20).classify(np.array([12.01, 12, 8, 7.99])).tolist()
    [0, 1, 1, 2]
    """

    scale: float
    classes: tuple[str, ...]
    bounds: tuple[float, ...]
    inclusive: tuple[bool, ...]  # whether an average equal to the bound is in the better class

    def __post_init__(self) -> None:
        if not 2 <= len(self.classes) <= limits.CLASSES:
            raise InputError(f"there must be 2 to {limits.CLASSES} classes")
        if len({*self.classes, *RESERVED}) != len(self.classes) + len(RESERVED):
            raise InputError("class names must differ, and not be 'overall' or 'global'")
        falling = all(upper > lower for upper, lower in pairwise([*self.bounds, 0]))
        if not falling or self.bounds[0] > self.scale:
            raise InputError("class bounds must differ, and lie between 0 and the scale")

    @classmethod
    def usual(cls, scale: float = 20) -> "Grading":
        """The paper's classes: above 12, 8 to 12 and below 8 out of 20, on any scale."""
        bounds = (round(scale * 0.6, 9), round(scale * 0.4, 9))
        return cls(scale, ("success", "medium_risk", "high_risk"), bounds, (False, True))

    def classify(self, averages: Floats) -> Ints:
        """The number of each average's class, 0 being the best."""
        rounded = np.round(averages, 9)
        numbers = np.zeros(np.shape(averages), np.int64)
        for bound, inclusive in zip(self.bounds, self.inclusive, strict=True):
            numbers += rounded < bound if inclusive else rounded <= bound
        return numbers

    def class_of(self, average: float) -> str:
        """The name of one average's class."""
        rounded = round(average, 9)
        for name, bound, inclusive in zip(self.classes, self.bounds, self.inclusive, strict=False):
            if rounded > bound or (inclusive and rounded == bound):
                return name
        return self.classes[-1]
