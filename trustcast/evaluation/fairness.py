"""Whether predictions serve each set of learners equally well, without exposing a small set.

A figure pools a set's weeks, as the year's own figures do, so the sets average to the whole.
Its interval is Wilson's over learners, at Kish's effective number for their unequal weeks. That is
cautious, since a learner's share of weeks varies less than a yes or no would.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trustcast.arrays import Flags, Floats, Ints
from trustcast.evaluation.predictions import Predictions
from trustcast.limits import MIN_CELL_SIZE
from trustcast.suppression import publishable
from trustcast.trust.indices import wilson


@dataclass(frozen=True)
class Breakdown:
    """The sets of one attribute. `sizes` counts the learners of each.

    `figures` has a row for each set that stands alone and, if some do not, a last row for those
    `pooled`. Its columns are `learners`, then `level` (the paper's overall level) and `missed`
    (the share of the class at risk that was not flagged). Each of the two has bounds, `_low` and
    `_high`; `_of`, its number of learners; and `_gap`, 1 or −1 where it is clearly above or below
    that of everyone else. A figure that is withheld is NaN.
    """

    sizes: "pd.Series[int]"
    pooled: Flags
    figures: pd.DataFrame


def breakdowns(
    predictions: Predictions, attributes: Mapping[str, pd.Categorical], risk: int | None
) -> Iterator[tuple[str, Breakdown]]:
    """Each attribute gives every learner's set. `risk` is the class that must not be missed."""
    weeks = predictions.per_learner(np.ones(len(predictions)))
    present = np.flatnonzero(weeks)

    def measure(hits: Flags, among: Flags) -> _Measure:
        counts = (predictions.per_learner(rows)[present] for rows in (hits & among, among))
        return _Measure(*counts)

    level = measure(predictions.predicted == predictions.actual, np.ones(len(predictions), bool))
    missed = measure(predictions.predicted != risk, predictions.actual == risk)
    for name, every in attributes.items():
        sets = every[present].remove_unused_categories()
        sizes = np.bincount(sets.codes)
        pooled = ~publishable(sizes)
        rows = np.where(pooled, (~pooled).sum(), np.cumsum(~pooled) - 1)[sets.codes]
        table = level.by(rows, "level")
        for column in ("level", "level_low", "level_high"):
            table[column] = table[column] + (1 - table[column]) / len(predictions.classes)
        table |= {} if risk is None else missed.by(rows, "missed")
        figures = pd.DataFrame({"learners": np.bincount(rows)} | table)
        yield name, Breakdown(pd.Series(sizes, sets.categories), pooled, figures)


class _Measure:
    """Each learner's hits, out of their weeks that count. It remembers the sets it has shown."""

    def __init__(self, hits: Floats, weeks: Floats) -> None:
        self._counted = weeks > 0
        self._terms = np.stack([hits, weeks, weeks**2])[:, self._counted]
        self._shown: list[tuple[Ints, Ints, Flags]] = []

    def by(self, sets: Ints, name: str) -> dict[str, Floats]:
        count, sets = int(sets.max()) + 1, sets[self._counted]
        n = np.bincount(sets, minlength=count)
        sums = np.stack([np.bincount(sets, terms, count) for terms in self._terms], dtype=float)
        # A set that would disclose a few learners by subtraction is withheld like a small one.
        exposed = np.where(self._nearly_shown(sets, n), 1, n)
        shown = publishable(exposed)
        self._shown.append((sets, n, shown))
        share, low, high = _estimate(np.where(shown, sums, 0))
        _, others_low, others_high = _estimate(sums.sum(axis=1, keepdims=True) - sums)
        gap = (low > others_high).astype(float) - (high < others_low)
        figures = {"": share, "_low": low, "_high": high, "_gap": gap, "_of": n.astype(float)}
        return {name + suffix: values for suffix, values in figures.items()}

    def _nearly_shown(self, sets: Ints, n: Ints) -> Flags:
        """A set that is one shown before, but for a few learners, would give those few away."""
        near = np.zeros(len(n), bool)
        for earlier, sizes, shown in self._shown:
            pairs, common = np.unique(sets * len(sizes) + earlier, return_counts=True)
            this, that = np.divmod(pairs, len(sizes))
            nested = common == np.minimum(n[this], sizes[that])
            apart = np.abs(n[this] - sizes[that])
            near[this[shown[that] & nested & (apart > 0) & (apart < MIN_CELL_SIZE)]] = True
        return near


def _estimate(sums: Floats) -> tuple[Floats, Floats, Floats]:
    """A share and its bounds, from the sums of hits, weeks and squared weeks."""
    hits, weeks, squares = np.where(sums[1] > 0, sums, np.nan)
    share = np.clip(hits / weeks, 0, 1)
    return share, *wilson(share, weeks**2 / squares)
