"""The rule by which one total is made of its parts, worked out from each learner's figures.

Every rule is a weighted mean of the parts that count for a learner. So for given choices of what
counts, each learner gives one equation that is linear in the weights: sum of w (part - total) = 0.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from trustcast.arrays import Flags, Floats
from trustcast.course.aggregation import WEIGHTED, Aggregation

# Some totals follow no rule, as exclusions and overrides are not exported.
MAX_MISFIT_SHARE = 0.25
# Free weights fit any few learners, so this many more must confirm them.
SPARE_LEARNERS = 4
_MAX_WEIGHT_ERROR = 0.01
MAX_FREE_WEIGHTS = 100
_MAX_DROPPED = 10
_MAX_DROPPED_WITH_FREE_WEIGHTS = 2
_EXTRA_CANDIDATES = 8
_STORED_PRECISION = 2e-5  # Moodle keeps weights and grades to five decimals
_SLACK = 1e-9
_FIRM = 1e3

Basis = Literal["points", "equal", "free"]


@dataclass(frozen=True)
class Figures:
    """Of n learners and k parts, as fractions. NaN is an empty cell."""

    parts: Floats  # n × k
    maxima: Floats  # n × k; a category's can differ between learners
    excused: Flags  # n × k
    total: Floats  # n
    part_rounding: Floats  # k
    total_rounding: float
    named_extra: Flags  # k, whose names suggest extra credit

    @cached_property
    def unmarked(self) -> Flags:
        return np.asarray(np.isnan(self.parts).all(axis=0))

    @cached_property
    def informative(self) -> Flags:
        """One of each set of learners with the same marks. Totals of 0 and 100% say little."""
        first = np.zeros(len(self.total), bool)
        first[np.unique(np.nan_to_num(self.parts, nan=-1), axis=0, return_index=True)[1]] = True
        return first & (self.total > 0) & (self.total < 1)


@dataclass(frozen=True)
class Rule:
    basis: Basis
    exclude_empty: bool
    drop_lowest: int
    extra_credit: Flags  # k
    weights: Floats  # k, adding up to 1 without the extra credit; for a free basis
    misfits: int = 0
    determined: bool = True  # no other weights would fit as well

    @property
    def cost(self) -> float:
        """A more elaborate rule must explain more learners."""
        options = bool(self.drop_lowest) + bool(self.extra_credit.any())
        return self.misfits + 0.4 * options + 1.5 * (self.basis == "free")


def best_rule(figures: Figures) -> Rule | None:
    """The simplest rule that gives nearly every total, if there is one."""
    best, allowed = None, MAX_MISFIT_SHARE * figures.informative.sum()
    for rule in _candidates(figures):
        if best and best.cost <= rule.cost:
            continue
        fitted = _fitted(rule, figures) if rule.basis == "free" else _scored(rule, figures)
        if fitted and fitted.misfits <= allowed and (not best or fitted.cost < best.cost):
            best = fitted
    return best


def counts_empty_as_zero(rule: Rule, figures: Figures) -> bool:
    """Whether the totals show that. Where both ways fit as well, they do not."""
    other = _scored(replace(rule, exclude_empty=True), figures)
    return not rule.exclude_empty and other.misfits > rule.misfits


def has_enough_learners(figures: Figures) -> bool:
    marked = int((~figures.unmarked).sum())
    return marked <= MAX_FREE_WEIGHTS and figures.informative.sum() >= marked + SPARE_LEARNERS


def counted(rule: Rule, figures: Figures) -> Flags:
    """Which parts count for each learner."""
    counts = ~figures.excused & ~(rule.exclude_empty & np.isnan(figures.parts))
    out_of = figures.maxima.max(axis=0)
    mean = Aggregation(
        WEIGHTED, rule.weights, out_of, 0 * out_of, rule.extra_credit, rule.drop_lowest
    )
    return mean.kept(np.nan_to_num(figures.parts), counts)


def trimmed_fit(design: Floats, target: Floats, tolerance: Floats | float) -> tuple[Floats, Flags]:
    """Non-negative least squares without the rows that fit worst, and the rows that were kept."""
    from scipy.optimize import nnls

    kept = np.ones(len(target), bool)
    while True:
        solution = nnls(design[kept], target[kept], maxiter=50 * design.shape[1])[0]
        excess = np.where(kept, np.abs(design @ solution - target) - tolerance, 0)
        if excess.max() <= 0 or (~kept).sum() + 1 > MAX_MISFIT_SHARE * len(kept):
            return solution, kept & (excess <= 0)
        kept[np.argsort(-excess)[: 1 + len(kept) // 50]] = False


def _candidates(figures: Figures) -> Iterator[Rule]:
    size = figures.parts.shape[1]
    none, equal = np.zeros(size, bool), np.full(size, 1 / size)
    emptiest = np.argsort(-np.isnan(figures.parts).sum(axis=0), kind="stable")
    extras = [figures.named_extra, *(np.arange(size) == at for at in emptiest[:_EXTRA_CANDIDATES])]
    extras = [each for each in extras if each.any() and not each.all()]
    bases: tuple[Basis, ...] = ("points", "equal", "free")
    for basis in bases if has_enough_learners(figures) else bases[:2]:
        most = _MAX_DROPPED_WITH_FREE_WEIGHTS if basis == "free" else _MAX_DROPPED
        options = [(dropped, none) for dropped in range(min(most, size - 1) + 1)]
        options += [(0, extra) for extra in extras]
        for dropped, extra in options:
            for exclude_empty in (False, True):
                yield Rule(basis, exclude_empty, dropped, extra, equal)


def _scored(rule: Rule, figures: Figures) -> Rule:
    weights = counted(rule, figures) * (figures.maxima if rule.basis == "points" else rule.weights)
    divisor = (weights * ~rule.extra_credit).sum(axis=1, keepdims=True)
    shares = weights / np.where(divisor > 0, divisor, np.inf)
    made = np.minimum((shares * np.nan_to_num(figures.parts)).sum(axis=1), 1)
    tolerance = figures.total_rounding + shares @ figures.part_rounding + _STORED_PRECISION
    wrong = np.abs(made - np.nan_to_num(figures.total)) > tolerance + _SLACK
    return replace(rule, misfits=int(wrong.sum()))


def _fitted(rule: Rule, figures: Figures) -> Rule | None:
    """Work that nobody has a mark for shares what weight is left, or else gets the mean."""
    rows, unmarked = figures.informative, figures.unmarked
    if (unmarked & rule.extra_credit).any():
        return None
    gaps = np.nan_to_num(figures.parts) - np.outer(figures.total, ~rule.extra_credit)
    design: Floats = (gaps * counted(rule, figures))[rows]
    has_rest = bool(unmarked.any()) and not rule.exclude_empty
    rest = [design[:, unmarked].mean(axis=1)] if has_rest else []
    design = np.column_stack([design[:, ~unmarked], *rest])
    regular = np.r_[~rule.extra_credit[~unmarked], np.ones(len(rest), bool)]
    # The weights add up to 1. That is a last equation, which no trimming removes.
    tolerance = figures.total_rounding + figures.part_rounding.max() + _STORED_PRECISION
    design, target = np.vstack([design, _FIRM * regular]), np.r_[np.zeros(len(design)), _FIRM]
    solution, kept = trimmed_fit(design, target, np.where(target, np.inf, tolerance))
    if kept.sum() < len(solution) + SPARE_LEARNERS or not solution[regular].any():
        return None
    weights = np.zeros(len(unmarked))
    weights[~unmarked] = solution[: (~unmarked).sum()]
    weights[unmarked] = solution[-1] / unmarked.sum() if has_rest else weights[~unmarked].mean()
    weights /= weights[~rule.extra_credit].sum()
    least = np.linalg.svd(design[kept], compute_uv=False).min()
    rule = replace(rule, determined=bool(tolerance <= _MAX_WEIGHT_ERROR * least))
    rounded = (replace(rule, weights=weights.round(digits)) for digits in range(2, 7))
    return min((_scored(each, figures) for each in rounded), key=lambda each: each.misfits)
