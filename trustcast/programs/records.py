"""What one view of one week of a course brings to a program, as a row of numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from trustcast.arrays import Flags, Floats
from trustcast.course.grading import Grading
from trustcast.results.risks import RISKS
from trustcast.trust.tally import Tally
from trustcast.trust.weekly_tallies import WeeklyTallies

# Each course's best class, all those between, and its worst. A risk takes the place of the worst.
CLASSES = Grading.usual().classes
SUBJECTS = ("classes", *RISKS)
VIEWS = LIVE, REVISED, REALISED = range(3)
VIEW_NAMES = ("live", "revised", "realised")
SUMS = 30  # the leading columns, which can be added up: two tallies of 15
WIDTH = 44


@dataclass(frozen=True)
class Records:
    """The last axis of `values` is a record, all NaN for a view that the week does not have.

    The `hidden_` arrays give the learners behind each figure that the course withholds, and NaN for
    one that it shows.
    """

    values: Floats

    @classmethod
    def of(cls, tallies: WeeklyTallies, sd: Floats, hidden: Sequence[Floats]) -> "Records":
        """From a stack in the three CLASSES. `hidden` is in the order of the properties below."""
        parts = (*tallies.tally.parts, *tallies.variance.parts, sd, *hidden)
        return cls(np.hstack([part.reshape(len(sd), -1) for part in parts]))

    @property
    def present(self) -> Flags:
        return np.asarray(~np.isnan(self.values[..., 0]))

    @property
    def tallies(self) -> WeeklyTallies:
        def tally(columns: Floats) -> Tally:
            confusion = columns[..., :9].reshape(*columns.shape[:-1], 3, 3)
            return Tally(confusion, columns[..., 9:12], columns[..., 12:15])

        return WeeklyTallies(tally(self.values), tally(self.values[..., 15:]))

    @property
    def learners(self) -> Floats:
        return np.asarray(self.values[..., :9].sum(axis=-1).round())

    @property
    def sd(self) -> Floats:
        """The between-year standard deviation of its beliefs."""
        return self.values[..., SUMS]

    @property
    def hidden_members(self) -> Floats:
        return self.values[..., 31:34]

    @property
    def hidden_predicted(self) -> Floats:
        return self.values[..., 34:37]

    @property
    def hidden_level(self) -> Floats:
        return self.values[..., 37:40]

    @property
    def hidden_accuracy(self) -> Floats:
        return self.values[..., 40:43]

    @property
    def hidden_overall(self) -> Floats:
        return self.values[..., 43:]


@cache
def merging(classes: int) -> Floats:
    """The matrix that takes a course's classes to the three CLASSES.

    >>> merging(2).argmax(axis=1).tolist(), merging(4).argmax(axis=1).tolist()
    ([0, 2], [0, 1, 1, 2])
    """
    return np.eye(3)[[0, *[1] * (classes - 2), 2]]


def regrouped(tallies: WeeklyTallies, matrix: Floats) -> WeeklyTallies:
    def apply(tally: Tally) -> Tally:
        confusion = matrix.T @ tally.confusion @ matrix
        return Tally(confusion, tally.given @ matrix, tally.squared @ matrix)

    return WeeklyTallies(apply(tallies.tally), apply(tallies.variance))


def hidden(sizes: Floats, withheld: Flags) -> Floats:
    """A `hidden_` array, from the sizes and flags of a course's own classes."""
    matrix = merging(sizes.shape[-1])
    return np.where(withheld @ matrix > 0, (sizes * withheld) @ matrix, np.nan)
