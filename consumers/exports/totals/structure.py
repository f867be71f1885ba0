"""A gradebook's categories and their rules, from its columns of totals.

Moodle puts each total just after its parts or, if so set, just before them.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from consumers.exports import item_headings
from consumers.exports.parsed import GradebookExport, GradeItem
from consumers.exports.totals import maxima, weights
from consumers.exports.totals.columns import Column
from consumers.exports.totals.weights import Figures, Rule
from trustcast.arrays import Flags, Floats

_SAMPLE = 150  # learners; more add time and no precision
_COUNTS_TRIED = 3
_EXTRA = re.compile(r"\b(bonus|bônus|extra|zusatz)", re.IGNORECASE)


@dataclass(frozen=True)
class GradeNode:
    """An assessment, or a category with its `rule` and `parts`."""

    column: Column
    rule: Rule | None = None
    parts: tuple["GradeNode", ...] = ()
    counts_empty_as_zero: bool = False
    letters: dict[str, float] = field(default_factory=dict)
    maxima: Floats | None = None  # each learner's, where the category is a sum of points

    def walk(self) -> Iterator["GradeNode"]:
        yield self
        for part in self.parts:
            yield from part.walk()


@dataclass(frozen=True)
class Structure:
    root: GradeNode | None  # None if no rule gives the course total
    unexplained: list[str]  # the categories whose totals no rule gives
    left_out: Flags  # for each row, whether its total may leave missing work out
    learners: int  # whose marks differ, and whose total is neither 0 nor full
    assessments: int  # that have marks


def course_total(book: GradebookExport) -> Column | None:
    """None unless the gradebook has it, as numbers."""
    total = book.total and Column.of(book.total)
    return total if total and total.marked.any() and not total.words.any() else None


def infer(
    book: GradebookExport, total: Column, out_of: Callable[[GradeItem], float | None]
) -> Structure:
    """`out_of` gives the maxima that are known."""
    rows = np.flatnonzero(total.marked)
    rows = rows[:: max(1, len(rows) // _SAMPLE)]
    items = [item for item in book.items if item.left_out in (None, item_headings.TOTAL)]
    whole = [Column.of(item, out_of(item)) for item in items]
    marked = {column.name: column.marked for column in (*whole, total)}
    columns = [column.only(rows) for column in whole]
    total, open_parts, unexplained = total.only(rows), list[GradeNode](), []
    for column in reversed(columns) if book.totals_first else columns:
        if not column.is_total:
            open_parts.append(GradeNode(column))
        elif category := _category(open_parts, column):
            open_parts[-len(category.parts) :] = [category]
        elif column.marked.any():
            unexplained.append(column.name)
    root = _explained(open_parts, total) if open_parts else None
    marks = np.nan_to_num([total.points, total.fractions, *(each.points for each in columns)])
    learners = np.unique(marks[:, marks[:2].any(axis=0)], axis=1).shape[1]
    work = [GradeNode(each) for each in whole if each.marked.any() and not each.is_total]
    left_out = _left_out(root or GradeNode(total, parts=tuple(work)), marked)
    return Structure(root, unexplained, left_out, learners, len(work))


def _left_out(root: GradeNode, marked: dict[str, Flags]) -> Flags:
    """Who lacks a part of a total that is not seen to count what is lacking as 0."""
    lacking = np.zeros(len(marked[root.column.name]), bool)
    for node in root.walk():
        for at, part in enumerate(() if node.counts_empty_as_zero else node.parts):
            if part.column.marked.any() and not (node.rule and node.rule.extra_credit[at]):
                lacking |= marked[node.column.name] & ~marked[part.column.name]
    return lacking


def _category(open_parts: list[GradeNode], total: Column) -> GradeNode | None:
    """Its parts are the last few that are in no category yet: the fewest that fit best."""
    best: GradeNode | None = None
    for count in _likely_counts([part.column for part in open_parts], total):
        best = _better(best, _explained(open_parts[-count:], total))
        if best and best.rule and not best.rule.misfits:
            break
    return best


def _likely_counts(columns: list[Column], total: Column) -> list[int]:
    """How many of the last columns a total may be made of. Of many, it keeps those that a plain
    mean or a plain regression favours, since trying every rule on each would be slow."""
    if not columns or not total.marked.any():
        return []
    has_any = np.logical_or.accumulate([column.marked for column in reversed(columns)])
    counts = 1 + np.flatnonzero((has_any != total.marked).mean(axis=1) <= weights.MAX_MISFIT_SHARE)
    if len(counts) <= 2 * _COUNTS_TRIED:
        return list(counts.tolist())
    target = _roughly(total)[total.marked]
    parts = np.column_stack([_roughly(column) for column in reversed(columns)])[total.marked]
    by_mean, by_regression = {}, {}
    for count in counts.tolist():
        zeros = np.nan_to_num(parts[:, :count])
        means = zeros.sum(axis=1) / np.maximum((~np.isnan(parts[:, :count])).sum(axis=1), 1)
        by_mean[count] = min(_misfit(m[:, None], target) for m in (means, zeros.mean(axis=1)))
        if count + weights.SPARE_LEARNERS <= len(target) and count <= weights.MAX_FREE_WEIGHTS:
            filled = np.where(np.isnan(parts[:, :count]), target[:, None], zeros)
            by_regression[count] = min(_misfit(zeros, target), _misfit(filled, target))
    ranked = (sorted(each, key=each.__getitem__) for each in (by_mean, by_regression))
    return sorted({count for each in ranked for count in each[:_COUNTS_TRIED]})


def _roughly(column: Column) -> Floats:
    return column.as_fractions(column.out_of or maxima.likeliest(column.highest))


def _misfit(design: Floats, target: Floats) -> float:
    """The Bayesian information criterion of a regression."""
    error = np.nan_to_num(target) - design @ np.linalg.lstsq(design, np.nan_to_num(target))[0]
    size, width = design.shape
    return float(size * np.log((error**2).mean() + 1e-8) + width * np.log(size))


def _explained(parts: Sequence[GradeNode], total: Column) -> GradeNode | None:
    best = None
    for reading in _readings(parts, total):
        named_extra = np.array([bool(_EXTRA.search(part.column.name)) for part in reading])
        for sizes in maxima.guesses([part.column for part in reading], total, named_extra):
            sized = [
                replace(part, column=replace(part.column, out_of=float(size)))
                for part, size in zip(reading, sizes.parts, strict=True)
            ]
            best = _better(best, _fitted(sized, replace(total, out_of=sizes.total)))
            if best and best.rule and not best.rule.misfits and best.rule.basis != "free":
                return best
    return best


def _readings(parts: Sequence[GradeNode], total: Column) -> Iterator[list[GradeNode]]:
    """A scale counts by its percentages, except in a sum of points and where none are given."""
    if all(part.column.has_percentages or not part.column.words.any() for part in parts):
        yield [
            replace(part, column=replace(part.column, out_of=100))
            if part.column.words.any()
            else part
            for part in parts
        ]
    if steps := maxima.steps([part.column for part in parts], total):
        yield [
            GradeNode(steps[at].column, letters=steps[at].percentages) if at in steps else part
            for at, part in enumerate(parts)
        ]


def _fitted(parts: list[GradeNode], total: Column) -> GradeNode | None:
    columns = [(part.column, part.column.out_of or 1) for part in parts]
    full = np.ones(len(total.points))
    sizes = [
        full * size if part.maxima is None else np.where(column.marked, part.maxima, size)
        for part, (column, size) in zip(parts, columns, strict=True)
    ]
    figures = Figures(
        np.column_stack([column.as_fractions(size) for column, size in columns]),
        np.column_stack(sizes),
        np.column_stack([column.excused for column, _ in columns]),
        total.as_fractions(total.out_of or 1),
        np.array([column.rounding(size, total) for column, size in columns]),
        total.rounding(total.out_of or 1),
        np.array([bool(_EXTRA.search(column.name)) for column, _ in columns]),
    )
    if not (rule := weights.best_rule(figures)):
        return None
    own = (figures.maxima * (weights.counted(rule, figures) & ~rule.extra_credit)).sum(axis=1)
    is_sum = rule.basis == "points" and total.has_percentages
    is_sum = (
        is_sum and np.isclose(total.points, own * total.fractions, 0.01, 0.02, True).mean() > 0.75
    )
    as_zero = weights.counts_empty_as_zero(rule, figures)
    return GradeNode(total, rule, tuple(parts), as_zero, maxima=own if is_sum else None)


def _better(best: GradeNode | None, other: GradeNode | None) -> GradeNode | None:
    if not (best and best.rule and other and other.rule):
        return best or other
    return other if other.rule.misfits < best.rule.misfits else best
