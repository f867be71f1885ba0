"""A gradebook's course totals beside what a course file makes of the same marks."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from consumers.course_file.schema import CourseFile
from consumers.exports import scores
from consumers.exports.parsed import GradebookExport, GradeItem
from consumers.exports.totals import structure, weights
from consumers.exports.totals.columns import Column
from trustcast.arrays import Flags, Floats, Ints
from trustcast.course.scheme import Scheme

_NEGLIGIBLE = 5e-4  # of full marks
_ROWS_SHOWN = 5


@dataclass(frozen=True)
class TotalsComparison:
    """Arrays have an entry for each learner who has a total. Totals are fractions."""

    positions: Ints  # among the gradebook's people
    rows: Ints  # in the file
    totals: Floats  # NaN where the export does not show what the total is out of
    gaps: Floats  # from the course file's total; 0 where they agree
    left_out: Flags  # missing work is, or may be, left out of it
    covers_course: bool  # the gradebook has every assessment that counts

    @property
    def differing(self) -> int:
        return int((self.gaps > 0).sum())

    @property
    def fits(self) -> bool:
        """Whether so few differ that exclusions and overrides can be the cause."""
        return self.differing <= weights.MAX_MISFIT_SHARE * len(self.gaps)

    def differences(self) -> str:
        worst = np.sort(self.rows[np.argsort(-self.gaps)[: min(self.differing, _ROWS_SHOWN)]])
        rows = ", ".join(map(str, worst)) + ", ..." * (self.differing > _ROWS_SHOWN)
        return (
            f"{self.differing:,} of {len(self.gaps):,} learners (row{'s' * (len(worst) > 1)} "
            f"{rows}), by up to {100 * self.gaps.max():.1f} points in 100"
        )


def compare(
    book: GradebookExport, course_file: CourseFile, learners: Flags
) -> TotalsComparison | None:
    """None if no learner has a total."""
    total = structure.course_total(book)
    if not total or not len(kept := np.flatnonzero(total.marked & learners)):
        return None

    def out_of(item: GradeItem) -> float | None:
        listed = course_file.assessment(item.id, *item.names)
        return listed.out_of if listed else None

    inferred = cache(lambda: structure.infer(book, total, out_of))
    scheme, items = _scheme(book, course_file)
    made = _totals(scheme, items, course_file.letters, kept, len(learners))
    shown, maximum = total.only(kept), total.out_of or 100
    is_known = shown.has_percentages
    if not is_known:
        maximum, is_known = _maximum(shown, made)
    if not is_known and (root := inferred().root):
        maximum, is_known = root.column.out_of or maximum, True
    totals = shown.as_fractions(maximum)
    gaps = np.abs(made - totals)
    gaps[gaps <= _tolerance(shown, maximum)] = 0
    left_out = gaps[:2].min(axis=0) > 0
    if left_out.any():
        left_out &= inferred().left_out[kept]
    gaps = np.where(left_out, gaps.min(axis=0), gaps[:3].min(axis=0))
    # An exclusion lowers the maximum of a sum of points, which only its percentage shows.
    unsure = (gaps > 0) & (not shown.has_percentages) & (maximum != 100)
    unsure &= (gaps > 0).mean() <= weights.MAX_MISFIT_SHARE
    absent = np.array([item is None for item, _ in items], bool)
    return TotalsComparison(
        kept,
        book.people.row.to_numpy()[kept],
        np.where(unsure | (not is_known), np.nan, totals),
        gaps,
        left_out,
        not scheme.nominal_shares[: len(items)][absent].any(),
    )


_Listed = list[tuple[GradeItem | None, float | None]]  # each assessment's column and maximum


def _scheme(book: GradebookExport, course_file: CourseFile) -> tuple[Scheme, _Listed]:
    if not course_file.assessments:
        work = [item for item in book.items if not item.left_out]
        return Scheme.of({"assessment": i.names[0]} for i in work), [(i, None) for i in work]
    found = {
        listed.identity: item
        for item in book.items
        if (listed := course_file.assessment(item.id, *item.names))
    }
    return course_file.scheme, [(found.get(a.identity), a.out_of) for a in course_file.assessments]


def _totals(
    scheme: Scheme, items: _Listed, letters: dict[str, float], kept: Ints, size: int
) -> Floats:
    """A row for each thing that a gradebook may do with empty cells.

    They are 0 where anyone has a mark; they are all 0; the scheme says; they are left out.
    """
    marks, excused = np.full((size, len(items)), np.nan), np.zeros((size, len(items)), bool)
    for at, (item, out_of) in enumerate(items):
        if item:
            cells = scores.with_maximum(item, letters, out_of)
            marks[:, at], excused[:, at] = cells.score / cells.out_of, cells.excused
    unmarked = np.isnan(marks).all(axis=0)
    marks, excused = marks[kept], excused[kept]
    ways = (
        (np.where(unmarked, np.nan, np.nan_to_num(marks)), excused | unmarked),
        (np.nan_to_num(marks), excused),
        (marks, excused),
        (marks, excused | np.isnan(marks)),
    )
    return np.nan_to_num([scheme.total(*way) for way in ways])


def _maximum(shown: Column, made: Floats) -> tuple[float, bool]:
    """What the totals are out of, by the course file, and whether most learners confirm it."""
    candidates = [100.0]
    for totals in made:
        if (both := (totals > 0) & (shown.points > 0)).any():
            ratio = float(np.median(shown.points[both] / totals[both]))
            candidates += [round(ratio) or ratio, ratio]

    def agreeing(maximum: float) -> float:
        gaps = np.abs(made - shown.points / maximum).min(axis=0)
        return float((gaps <= _tolerance(shown, maximum))[shown.points > 0].sum())

    best = max(candidates, key=agreeing)
    return best, agreeing(best) > max(1, (shown.points > 0).sum() / 2)


def _tolerance(shown: Column, maximum: float) -> float:
    """The marks are rounded too, and no more coarsely than the total."""
    return 2 * shown.rounding(maximum) + _NEGLIGIBLE
