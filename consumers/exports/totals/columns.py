"""A gradebook's columns as numbers, with the precision to which they are shown."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from consumers.exports import item_headings, scores
from consumers.exports.parsed import GradeItem
from trustcast.arrays import Flags, Floats, Ints, Texts

_USUAL_DECIMALS = 2
_MAX_DECIMALS = 5
_FEW_TOTALS = 5  # can all be whole by chance


@dataclass(frozen=True)
class Column:
    """Arrays have an entry for each learner, and NaN or None where the cell has no such thing."""

    name: str
    is_total: bool
    points: Floats
    fractions: Floats  # from a column of percentages
    words: Texts  # the steps of a scale
    excused: Flags
    out_of: float | None

    @classmethod
    def of(cls, item: GradeItem, out_of: float | None = None) -> "Column":
        score, stated, empty, excused = scores.of(item, {})
        fractions = scores.percentages(item) / 100
        fractions = np.where(np.isnan(fractions), score / stated, fractions)
        cells = item.marks.text("score").cast(pa.string()).to_numpy(zero_copy_only=False)
        words = np.where(np.isnan(score) & ~empty & ~excused, cells, np.array(None))
        is_total = item.left_out == item_headings.TOTAL
        points = np.where(np.isnan(stated), score, np.nan)
        out_of = out_of or item.out_of or _maximum(points, fractions) or item.heading_out_of
        return cls(item.names[0], is_total, points, fractions, words, excused, out_of)

    @cached_property
    def marked(self) -> Flags:
        numeric = ~np.isnan(self.points) | ~np.isnan(self.fractions)
        return np.asarray(numeric | self.words.astype(bool))

    @property
    def has_percentages(self) -> bool:
        return not np.isnan(self.fractions).all()

    @property
    def highest(self) -> float:
        return float(np.nan_to_num(self.points).max(initial=0))

    def as_fractions(self, out_of: float) -> Floats:
        return self.fractions if self.has_percentages else self.points / out_of

    def rounding(self, out_of: float, total: "Column | None" = None) -> float:
        """How far a fraction may be from the true one.

        Marks that have fewer decimals than their `total` were not rounded.
        """
        decimals = self._decimals
        if total and decimals < total._decimals:
            if not self.is_total:
                return 0
            decimals = total._decimals
        return float(0.5 / 10**decimals / (100 if self.has_percentages else out_of))

    @cached_property
    def _decimals(self) -> int:
        shown = 100 * self.fractions if self.has_percentages else self.points
        shown = shown[~np.isnan(shown)]
        least = _USUAL_DECIMALS if self.is_total and len(shown) < _FEW_TOTALS else 0
        exact = (
            d for d in range(least, _MAX_DECIMALS) if np.allclose(shown, shown.round(d), 0, 1e-7)
        )
        return next(exact, _MAX_DECIMALS)

    def only(self, rows: Ints | Flags) -> "Column":
        arrays = ("points", "fractions", "words", "excused")
        return replace(self, **{name: getattr(self, name)[rows] for name in arrays})


def _maximum(points: Floats, fractions: Floats) -> float | None:
    """The greatest that Real over Percentage gives: a total's may differ between learners."""
    both = (points > 0) & (fractions > 0)
    if not both.any():
        return None
    clear = both & (fractions >= fractions[both].max() / 2)
    ratios = points[clear] / fractions[clear]
    greatest = float(np.median(ratios[ratios > 0.98 * ratios.max()]))
    whole = round(greatest)
    return float(whole) if abs(whole - greatest) < 0.002 * greatest else round(greatest, 2)
