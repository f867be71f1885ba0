"""How one category turns its children's marks into its total, for many learners at once.

The rules are those of Moodle's gradebook. Arrays have a row for each learner and a column for
each child, and marks are fractions.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trustcast.arrays import Flags, Floats

NATURAL, WEIGHTED, SIMPLE, MEAN = "natural", "weighted_mean", "simple_weighted_mean", "mean"
MEAN_WITH_EXTRA = "mean_with_extra_credit"
RANKED = ("median", "lowest", "highest", "mode")  # each picks marks by their rank
AGGREGATIONS = (NATURAL, WEIGHTED, SIMPLE, MEAN, MEAN_WITH_EXTRA, *RANKED)


class Total(NamedTuple):
    mark: Floats  # NaN where a learner has none
    out_of: Floats  # the points that it is out of, which matter to a natural parent
    owed: Flags  # it holds work that counts as 0 even where empty marks are left out


@dataclass(frozen=True)
class Aggregation:
    """The arrays have an entry for each child.

    >>> two = np.ones(2)
    >>> points = Aggregation(NATURAL, two * np.nan, np.array([10, 30]), 0 * two, two == 0)
    >>> points.weights(np.array([[True, True]]), points.out_of)[0].tolist()
    [[0.25, 0.75]]
    """

    method: str
    weight: Floats  # as stated; NaN where it is not
    out_of: Floats
    minimum: Floats
    extra: Flags
    drop_lowest: int = 0
    keep_highest: int = 0

    @cached_property
    def nominal_weight(self) -> Floats:
        """Each child's weight for a learner in whose total they all count."""
        if self.method == NATURAL:
            return self._natural_weight()
        if self.method == SIMPLE:
            return np.maximum(self.out_of - self.minimum, 0)
        stated = self.method == WEIGHTED or self.extra & (self.method == MEAN_WITH_EXTRA)
        return np.where(stated & ~np.isnan(self.weight), self.weight, 1)

    @cached_property
    def regular(self) -> Flags:
        """The children that make up the divisor."""
        return ~self.extra & (self.nominal_weight > 0)

    @cached_property
    def drops(self) -> bool:
        """A natural total drops marks only among children that are all alike."""
        if not (self.drop_lowest or self.keep_highest) or not len(self.weight):
            return False
        alike = not (np.ptp(self.out_of) or np.ptp(self.nominal_weight.round(5)))
        return self.method != NATURAL or (alike and not self.extra.any())

    @cached_property
    def points(self) -> float:
        """The most that a natural total can be."""
        return float(self.kept(self.out_of[None], self.regular[None])[0] @ self.out_of)

    def total(self, marks: Floats, out_of: Floats, counted: Flags, owed: Flags) -> Total:
        """An empty mark that is `counted` is 0, but a learner with no mark at all has no total."""
        empty = np.isnan(marks)
        any_marked, marks = (counted & ~empty).any(axis=1), np.where(empty, 0, marks)
        counted = self.kept(marks, counted)
        any_counted, points = counted.any(axis=1), np.full(len(marks), np.nan)
        if self.method in RANKED:
            mark = np.clip(_by_rank(self.method, marks, counted), 0, 1)
        elif self.method == NATURAL:
            weights, points = self.weights(counted, out_of)
            lowest = _ratio((counted & self.regular) @ self.minimum, points)
            mark = np.clip(np.einsum("ij,ij->i", weights, marks), lowest, 1)
            mark[points <= 0] = 1  # Moodle takes 0 out of 0 for full marks
            points = np.where(any_counted, points, self.points)
        else:
            weights, divisor = self.weights(counted, out_of)
            mark = np.clip(np.einsum("ij,ij->i", weights, marks), 0, 1)
            any_marked &= (divisor > 0) | (self.method != WEIGHTED)
        owing = np.asarray((owed & counted & self.regular).any(axis=1))
        return Total(np.where(any_marked & any_counted, mark, np.nan), points, owing)

    def weights(self, counted: Flags, out_of: Floats) -> tuple[Floats, Floats]:
        """Each child's share of the total, and the divisor: in points, for a natural total."""
        nominal, regular = self.nominal_weight, counted & self.regular
        divisor = regular @ nominal
        if self.method != NATURAL:  # extra credit that stands alone is not divided
            return counted * nominal / np.where(divisor > 0, divisor, 1)[:, None], divisor
        stated = ~np.isnan(self.weight)
        points = (regular * out_of).sum(axis=1)
        if not stated.any():
            return counted * out_of * _ratio(1, points)[:, None], points
        fixed = counted * (stated * nominal) * _ratio(1, divisor)[:, None]
        shared = regular & ~stated
        rest = _ratio(1 - (fixed * regular).sum(axis=1), (shared * out_of).sum(axis=1))
        bonus = (counted & self.extra & ~stated) * _ratio(1, points)[:, None]
        return fixed + out_of * (shared * rest[:, None] + bonus), points

    def kept(self, marks: Floats, counted: Flags) -> Flags:
        """Less the lowest marks. Extra credit stays, and of equal marks the larger work goes."""
        if not self.drops:
            return counted
        dropping, eligible = bool(self.drop_lowest), counted & ~self.extra
        ties = np.argsort(-self.out_of * dropping, kind="stable")
        keys = np.where(eligible, marks.round(9) * (1 if dropping else -1), np.inf)
        order = ties[np.argsort(keys[:, ties], axis=1, kind="stable")]
        first = np.zeros_like(counted)
        np.put_along_axis(first, order[:, : self.drop_lowest or self.keep_highest], True, axis=1)
        return np.asarray(counted & ~(eligible & (first == dropping)))

    def _natural_weight(self) -> Floats:
        """Stated percentages stand, and the other children share the rest by their points."""
        stated, shared = ~np.isnan(self.weight), np.isnan(self.weight) & ~self.extra
        weight = np.nan_to_num(self.weight) / 100
        fixed = round(weight[~self.extra].sum(), 9)
        if fixed > 1 or (fixed and not shared.any()):
            weight = np.where(self.extra, weight, weight / fixed)
        rest = self.out_of * _ratio(max(1 - fixed, 0), self.out_of[shared].sum())
        points = self.out_of[shared | (~self.extra & (weight > 0))].sum()
        return np.where(stated, weight, np.where(shared, rest, self.out_of * _ratio(1, points)))


def _ratio(dividend: Floats | float, divisor: Floats) -> Floats:
    """0 where the divisor is."""
    return np.where(divisor > 0, dividend / np.where(divisor > 0, divisor, 1), 0)


def _by_rank(method: str, marks: Floats, counted: Flags) -> Floats:
    if not marks.size:
        return np.full(len(marks), np.nan)
    ranked = np.sort(np.where(counted, marks, np.nan), axis=1)
    rows, last = np.arange(len(marks)), counted.sum(axis=1) - 1
    if method == "median":
        return np.asarray((ranked[rows, last // 2] + ranked[rows, (last + 1) // 2]) / 2)
    if method == "mode":  # the highest of the commonest
        place = np.arange(marks.shape[1])
        starts = np.diff(ranked.round(9), axis=1, prepend=np.nan) != 0
        repeats = place - np.maximum.accumulate(place * starts, axis=1)
        last = np.where(np.isnan(ranked), -1, repeats * len(place) + place).argmax(axis=1)
    return np.asarray(ranked[rows, 0 if method == "lowest" else last])
