"""Whether predictions serve each set of learners equally well, without exposing a small set.

A learner counts once, with the share of their weeks in which the prediction was right. Such a
share varies less than a yes or no would, so Wilson's intervals over learners are cautious.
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

    def share_of_weeks(rows: Flags) -> Floats:
        return predictions.per_learner(rows)[present] / weeks[present]

    at_risk = predictions.actual == risk
    level = _Measure(
        share_of_weeks(predictions.predicted == predictions.actual), weeks[present] > 0
    )
    missed = _Measure(
        share_of_weeks(at_risk & (predictions.predicted != risk)), share_of_weeks(at_risk) > 0
    )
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
    """A share for each learner, of whom only some count. It remembers the sets it has shown."""

    def __init__(self, shares: Floats, counted: Flags) -> None:
        self._shares, self._counted = shares[counted], counted
        self._shown: list[tuple[Ints, Ints, Flags]] = []

    def by(self, sets: Ints, name: str) -> dict[str, Floats]:
        count, sets = int(sets.max()) + 1, sets[self._counted]
        n, part = np.bincount(sets, minlength=count), np.bincount(sets, self._shares, count)
        # A set that would disclose a few learners by subtraction is withheld like a small one.
        exposed = np.where(self._nearly_shown(sets, n), 1, n)
        shown = publishable(exposed)
        self._shown.append((sets, n, shown))
        share, low, high = _estimate(part, np.where(shown, n, 0))
        _, others_low, others_high = _estimate(part.sum() - part, n.sum() - n)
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


def _estimate(part: Floats | Ints, n: Ints) -> tuple[Floats, Floats, Floats]:
    whole = np.where(n > 0, n, np.nan)
    share = np.clip(part / whole, 0, 1)
    return share, *wilson(share, whole)
