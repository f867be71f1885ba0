"""Learners' marks under a scheme: what they come to now, and what they can still come to.

Final averages, projections, the mark needed and the pages all read this one class.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from trustcast.arrays import Flags, Floats, Ints
from trustcast.course.options import MissingWork
from trustcast.course.scheme import Scheme


@dataclass(frozen=True)
class Gradebook:
    """A row for each learner. Marks and totals are fractions, and NaN where there is none."""

    scheme: Scheme
    mark: Floats  # by assessment
    excused: Flags
    handed_in: Flags
    past_due: Flags
    override: Floats  # by category: a total that is stated, in place of the one worked out
    excused_category: Flags
    missing_work: MissingWork = "zero"
    unannounced: float = 0  # the weight that is kept for work not yet announced

    def __getitem__(self, rows: Ints) -> "Gradebook":
        names = ("mark", "excused", "handed_in", "past_due", "override", "excused_category")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    @cached_property
    def is_linear(self) -> bool:
        """Whether every total is just the marks times their shares."""
        return self.scheme.is_flat and bool(np.isnan(self.override).all())

    @cached_property
    def all_shares(self) -> Floats:
        """Each assessment's share of the final average, with extra credit on top."""
        if self.scheme.is_flat:
            return self._flat_shares()
        shares = self.scheme.shares(self._excused)[:, : self.mark.shape[1]]
        return np.asarray(shares * (1 - self._reserved)[:, None])

    @cached_property
    def share(self) -> Floats:
        """The same, with 0 for extra credit. What is short of 1 is not yet announced."""
        return self.all_shares if self.scheme.is_flat else self.all_shares * self._required

    @cached_property
    def unannounced_share(self) -> Floats:
        reserved, unplanned = self._reserved, self.scheme.unplanned & ~self.scheme.optional
        if not unplanned.any():
            return reserved
        empty = (self.scheme.shares(self._excused) * (unplanned & np.isnan(self._marks))).sum(1)
        return np.asarray(reserved + (1 - reserved) * empty)

    @cached_property
    def open(self) -> Flags:
        """The work that still has to earn a mark. Extra credit does not have to."""
        unmarked = np.isnan(self.mark) & ~self.excused & self._required
        if self.missing_work == "zero":
            return unmarked
        left_out = self.scheme.excludes_empty[: self.mark.shape[1]]
        return unmarked & ~(left_out & self.past_due & ~self.handed_in)

    def without(self, unmarked: Flags) -> "Gradebook":
        """As the year closes: less some assessments, and the categories that hold no others."""
        count, gone = len(unmarked), np.r_[unmarked, np.zeros(self.override.shape[1], bool)]
        for column, children, _ in () if self.scheme.is_flat else self.scheme.branches[:-1]:
            gone[column] = gone[children].all()
        if not (gone.any() or self.unannounced):
            return self
        emptied = self.excused_category | (gone[count:] & np.isnan(self.override))
        return replace(
            self, excused=self.excused | unmarked, excused_category=emptied, unannounced=0
        )

    @property
    def final(self) -> Floats:
        """The total were the year to end now."""
        if self.is_linear:
            return self.earned
        owed = np.zeros(self._marks.shape, bool)
        owed[:, : self.mark.shape[1]] = ~self.handed_in & (self.missing_work == "zero")
        return np.asarray(np.nan_to_num(self.scheme.aggregate(self._marks, self._excused, owed)))

    @property
    def as_kept(self) -> Floats:
        """The total by the scheme's own rule for empty marks, as a school's gradebook shows it."""
        return self.scheme.aggregate(self._marks, self._excused)

    @cached_property
    def so_far(self) -> Floats:
        """The total of the marked work alone; the marks' plain mean if that has none."""
        marked = ~np.isnan(self.mark)
        with np.errstate(invalid="ignore", divide="ignore"):
            plain = np.nan_to_num(self.mark).sum(axis=1) / marked.sum(axis=1)
            if self.is_linear:
                total = self.earned / (self.share * marked).sum(axis=1)
            else:
                total = self.scheme.aggregate(self._marks, self._excused, so_far=True)
        return np.asarray(np.where(np.isnan(total), plain, total))

    @cached_property
    def is_complete(self) -> Flags:
        """Whether everything that could still change the total has its mark."""
        if self.is_linear:
            return self.open_share < 1e-9
        unmarked = (self.all_shares * np.isnan(self.mark) * self._unsettled).sum(axis=1)
        return np.asarray(unmarked + self.unannounced_share < 1e-9)

    @cached_property
    def earned(self) -> Floats:
        """The final total if the open work earns nothing."""
        return self.at(np.zeros(len(self.mark)))

    @cached_property
    def open_share(self) -> Floats:
        """The share of the final average that has no mark yet."""
        if self.is_linear:
            return np.asarray((self.share * self.open).sum(axis=1) + self._reserved)
        open_work = (self.share * (self.open & self._unsettled)).sum(axis=1)
        return np.asarray(open_work + self.unannounced_share)

    def at(self, rate: Floats, *, with_extra_credit: bool = False) -> Floats:
        """The final total if all of each learner's open work gets the mark `rate`."""
        if self.is_linear:
            earned = (np.nan_to_num(self.mark) * self.share).sum(axis=1)
            return self._capped(earned + self.open_share * rate if rate.any() else earned)
        marks, filled = self._marks, self.open
        if with_extra_credit:
            filled = filled | (~self._required & (self.handed_in | ~self.past_due))
        unplanned = (self.scheme.unplanned & ~self.scheme.optional)[self.mark.shape[1] :]
        filled = np.hstack([filled, np.broadcast_to(unplanned, self.override.shape)])
        marks = np.where(filled & np.isnan(marks), rate[:, None], marks)
        total = np.nan_to_num(self.scheme.aggregate(marks, self._excused))
        return np.asarray(total + self._reserved * (rate - total))

    @property
    def most(self) -> Floats:
        """The final total with full marks on the open work, and on extra credit still on offer."""
        return np.maximum(self.at(np.ones(len(self.mark)), with_extra_credit=True), self.earned)

    @cached_property
    def _marks(self) -> Floats:
        return np.hstack([self.mark, self.override])

    @cached_property
    def _excused(self) -> Flags:
        return np.hstack([self.excused, self.excused_category])

    @cached_property
    def _unsettled(self) -> Flags:
        """By assessment: whether no stated total above it has settled its part."""
        unsettled = np.isnan(self._marks)
        for column, children, _ in reversed(self.scheme.branches):
            unsettled[:, children] &= unsettled[:, [column]]
        return unsettled[:, : self.mark.shape[1]]

    @property
    def _required(self) -> Flags:
        return ~self.scheme.optional[: self.mark.shape[1]]

    @cached_property
    def _reserved(self) -> Floats:
        """The share that `unannounced` takes of each learner's average."""
        if not self.unannounced:
            return np.zeros(len(self.mark))
        weight = np.maximum(self.scheme.divisor - self.excused @ self.scheme.weight, 0)
        overridden = ~np.isnan(self.override[:, self.scheme.root - self.mark.shape[1]])
        return np.where(overridden, 0, self.unannounced / (weight + self.unannounced))

    def _flat_shares(self) -> Floats:
        weight, unannounced = self.scheme.weight, self.unannounced
        if not (weight.any() or unannounced or self.scheme.stated_categories):
            weight = np.ones_like(weight)
        counted = np.where(self.excused, 0, weight)
        total = counted.sum(axis=1, keepdims=True) + unannounced
        return np.asarray(counted / np.where(total > 0, total, 1))

    def _capped(self, total: Floats) -> Floats:
        """Where no category is stated, marks over 100% count in full."""
        return np.clip(total, 0, 1) if self.scheme.stated_categories else total


def hidden_until(scheme: Scheme, own: Floats, marked: Flags) -> Floats:
    """The day until which each mark is kept from its learner, or NaN. Arrays have every column.

    `own` is what each mark states. A total that is stated or calculated would give away the marks
    behind it, so it is hidden for as long as they are. The root's entry is for the final grade.
    """
    until = np.where(marked, np.fmax(own, scheme.hidden_until), np.nan)
    if scheme.calculated.any():
        last = np.fmax.reduce(until, axis=1)[:, None]
        until = np.where(marked & scheme.calculated, last, until)
    behind = until.copy()
    counts = (scheme.nominal_shares > 0) | (not scheme.weight.any())
    for column, children, rule in scheme.branches:
        inside = children if rule.drops else children[counts[children]]
        behind[:, column] = np.fmax.reduce(behind[:, [column, *inside]], axis=1)
    until = np.where(marked, behind, np.nan)
    until[:, scheme.root] = np.fmax(behind[:, scheme.root], scheme.hidden_until[scheme.root])
    return until
