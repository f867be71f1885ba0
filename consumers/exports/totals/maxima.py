"""What an export with no percentages leaves out: the maxima, and what a scale's steps are worth.

The totals show what each point adds to them. That leaves the maxima open, so they are guessed
among the usual ones, such that the total comes out of 100 or of their sum.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from consumers.exports.totals import weights
from consumers.exports.totals.columns import Column
from trustcast.arrays import Flags, Floats

# Rough odds of each maximum.
_ODDS = {100: 1, 10: 0.6, 20: 0.6, 50: 0.4, 1: 0.2, 5: 0.2, 25: 0.2, 30: 0.2, 40: 0.2, 200: 0.1}
_ODDS |= dict.fromkeys((15, 60, 80), 0.08) | dict.fromkeys((70, 75, 120, 150, 500, 1000), 0.02)
_OTHER_ODDS = 0.004
_TOP_MARK_POWER = 6  # the best mark is seldom far below the maximum
_BEAM, _TRIED = 200, 5
_SUM_COST, _EXTRA_COST = 1.0, 2.0
_MAX_STEPS = 20


class Sizes(NamedTuple):
    parts: Floats
    total: float


class Steps(NamedTuple):
    """A column of words, as points."""

    column: Column
    percentages: dict[str, float]


def likeliest(highest: float) -> float:
    """
    >>> likeliest(17), likeliest(78), likeliest(29.5)
    (20.0, 100.0, 30.0)
    """
    return min(_options(highest))[1]


def steps(parts: Sequence[Column], total: Column) -> dict[int, Steps]:
    """For the parts that are scales, if the totals tell. The best word is taken for full marks."""
    words = {at: sorted(set(part.words) - {None}) for at, part in enumerate(parts)}
    if not any(words.values()):
        return {}
    blocks = [
        np.equal.outer(part.words, np.array(words[at], object)).astype(float)
        if words[at]
        else _amounts(part)[:, None]
        for at, part in enumerate(parts)
    ]
    if (worth := _worth(np.hstack(blocks), parts, total)) is None:
        return {}
    found = {}
    for at, own in enumerate(np.split(worth, np.cumsum([b.shape[1] for b in blocks])[:-1])):
        if words[at] and own.max() > 0:
            shares = np.array([_simple(each) for each in own / own.max()])
            fractions = np.where(parts[at].marked, blocks[at] @ shares, np.nan)
            # In a sum of points, a step is worth its position.
            out_of = round(own.max()) if np.allclose(own, own.round().clip(1), 0, 0.02) else 100
            column = replace(
                parts[at], fractions=fractions, points=out_of * fractions, out_of=out_of
            )
            found[at] = Steps(
                column, dict(zip(words[at], (100 * shares).round(4).tolist(), strict=True))
            )
    return found


def guesses(parts: Sequence[Column], total: Column, named_extra: Flags) -> Iterator[Sizes]:
    """Maxima to try, the likeliest first."""
    vectors = _vectors(parts, total)
    amounts = np.column_stack([_amounts(part) for part in parts])
    unknown = not total.out_of or any(not part.out_of and part.marked.any() for part in parts)
    if unknown and (worth := _worth(amounts, parts, total)) is not None:
        found = list(_consistent(vectors, worth, total, named_extra))
        top = _amounts(total) == total.highest
        if not total.out_of and (amounts @ worth > 1.001 * total.highest)[top].all():
            # Extra credit took the best learners past the maximum, where their totals stopped.
            capped = _consistent(vectors, worth, replace(total, out_of=total.highest), named_extra)
            found += [(cost - 2 * _EXTRA_COST, sizes) for cost, sizes in capped]
        ranked = sorted(found, key=lambda pair: pair[0])
        distinct = {(sizes.parts.tobytes(), sizes.total): sizes for _, sizes in ranked}
        yield from list(distinct.values())[:_TRIED]
    best, highest = vectors[0][1], total.highest
    totals = [total.out_of] if total.out_of else [100, float(best.sum()), likeliest(highest)]
    yield from (
        Sizes(best, each) for each in dict.fromkeys(totals) if total.out_of or each >= highest
    )


def _consistent(
    vectors: list[tuple[float, Floats]], worth: Floats, total: Column, named_extra: Flags
) -> Iterator[tuple[float, Sizes]]:
    """The maxima at which full marks give a full total, each with its cost."""
    size = len(worth)
    extras = [(0.0, np.zeros(size, bool)), (-_EXTRA_COST, named_extra)][: 1 + named_extra.any()]
    extras += [(_EXTRA_COST, np.arange(size) == at) for at in range(size)]
    for cost, maxima in vectors:
        for extra_cost, extra in extras:
            full, points = (maxima * worth)[~extra].sum(), maxima[~extra].sum()
            usual = {total.out_of: 0.0} if total.out_of else {points: _SUM_COST, 100: 0.0}
            for out_of, total_cost in usual.items():
                if out_of and math.isclose(full, out_of, rel_tol=0.003):
                    yield cost + extra_cost + total_cost, Sizes(maxima, float(out_of))


def _vectors(parts: Sequence[Column], total: Column) -> list[tuple[float, Floats]]:
    """The likeliest sets of maxima, each with its cost. Unmarked work shares what is left."""
    unmarked = np.array([not (part.out_of or part.marked.any()) for part in parts])
    costs, beam = np.zeros(1), np.empty((1, 0))
    for part, is_unmarked in zip(parts, unmarked, strict=True):
        is_open = not part.out_of and not is_unmarked
        own, sizes = np.array(_options(part.highest) if is_open else [(0, part.out_of or 0)]).T
        sums = np.add.outer(costs, own)
        before, option = np.unravel_index(np.argsort(sums, None, "stable")[:_BEAM], sums.shape)
        costs, beam = sums[before, option], np.column_stack([beam[before], sizes[option]])
    if unmarked.any():
        left = ((total.out_of or 0) - beam.sum(axis=1)) / unmarked.sum()
        usual = 100 if unmarked.all() else np.median(beam[:, ~unmarked], axis=1)
        beam[:, unmarked] = np.where(left > 0, left, usual)[:, None]
    return list(zip(costs.tolist(), beam, strict=True))


def _options(highest: float) -> list[tuple[float, float]]:
    """Maxima that the highest mark allows, each with its cost."""
    odds = {
        math.ceil(highest) or 1: _OTHER_ODDS,
        5 * math.ceil(highest / 5) or 5: _OTHER_ODDS,
    } | _ODDS
    return [
        (
            -math.log(odd) + _TOP_MARK_POWER * math.log(maximum / highest if highest else 1),
            float(maximum),
        )
        for maximum, odd in odds.items()
        if maximum >= highest
    ]


def _worth(amounts: Floats, parts: Sequence[Column], total: Column) -> Floats | None:
    """What a unit of each column adds to the total, by everyone or by those who lack no mark."""
    target, tolerance = _amounts(total), 2 * total.rounding(1) * (total.out_of or 1)
    tolerance = max(tolerance, 2e-4 * target.max(initial=0))
    complete = np.all([part.marked | ~part.marked.any() for part in parts], axis=0)
    used = np.asarray(amounts.any(axis=0))
    for rows in (target > 0, (target > 0) & complete):
        least = max(used.sum() + 2, (1 - weights.MAX_MISFIT_SHARE) * rows.sum())
        if used.any() and rows.sum() >= least:
            worth, kept = weights.trimmed_fit(amounts[rows], target[rows], tolerance)
            if kept.sum() >= least:
                return worth
    # Too few learners to solve for it, but enough to see a plain sum.
    return np.ones(len(used)) if np.allclose(amounts.sum(axis=1), target, 0, tolerance) else None


def _amounts(column: Column) -> Floats:
    by_fraction = column.fractions * (column.out_of or 100)
    return np.nan_to_num(by_fraction if np.isnan(column.points).all() else column.points)


def _simple(share: float) -> float:
    simple = float(Fraction(share).limit_denominator(_MAX_STEPS))
    return simple if abs(simple - share) < 0.004 else share
