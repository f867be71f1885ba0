"""How the outcomes that a school stated relate to the marks."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from trustcast.arrays import Flags, Floats
from trustcast.state import Snapshot

_MAX_WITH_BONUS = 1.25  # of the scale
_STRAY_SHARE = 0.02  # of a year's learners, whose outcomes may be typing slips
_MIN_TO_COMPARE = 5  # learners
_MIN_RATIO = 0.55  # of the best outcomes to the best coursework; half the scale gives 0.5
_MAX_RATIO = 4
_LOWEST_TOP = 0.4  # of the scale: stands in for the best coursework when that is lower or absent
_ROUNDING = 0.005  # of the scale: a stated outcome this near the marks' average is that average
_OVERRULED = 0.1  # of the learners, whose outcomes may differ for reasons of their own


def follow_marks(final: Snapshot, usable: Flags | slice = slice(None)) -> bool:
    """Whether a year's outcomes are its marks' average, but for a few who were excused or the like.

    A few is a tenth, and what chance adds to that in a small class. An exam moves nearly everyone.
    """
    if np.isnan(final.outcome).all():
        return True
    by_marks = replace(final, outcome=final.outcome * np.nan)
    gap = np.abs(by_marks.average - final.average)[usable] / final.course.grading.scale
    few = _OVERRULED * len(gap)
    return bool((gap > _ROUNDING).sum() <= few + 1.5 * np.sqrt(few * (1 - _OVERRULED)))


def unassessed_share(years: Iterable[tuple[Snapshot, Flags]]) -> float:
    """The share of an outcome that no mark accounts for, such as an exam held elsewhere.

    It is the least that explains 98% of the outcomes of the learners flagged in each year.
    """
    shares = [_least_unassessed(final, usable) for final, usable in years]
    share = float(np.quantile(np.concatenate(shares), 0.98)) if shares else 0
    return min(share, 0.95) if share > 0.01 else 0


def _least_unassessed(final: Snapshot, usable: Flags) -> Floats:
    if follow_marks(final, usable):
        return np.zeros(usable.sum())
    marks = final.gradebook.earned
    gap = np.nan_to_num(final.outcome / final.course.grading.scale - marks)
    return np.asarray(np.abs(gap) / np.maximum(np.where(gap > 0, 1 - marks, marks), 0.05))[usable]


def mismatch(final: Snapshot, usable: Flags) -> str | None:
    """Why a year's stated outcomes cannot be squared with its marks, or None if they can.

    An exam that is not in the data moves outcomes too, but not by a multiple and not in reverse.
    """
    stated = usable & ~np.isnan(final.outcome)
    scale = final.course.grading.scale
    outcome = final.outcome[stated] / scale
    if ((outcome < 0) | (outcome > _MAX_WITH_BONUS)).sum() > _STRAY_SHARE * usable.sum():
        return f"its stated outcomes go beyond its scale of {scale:g}"
    if len(outcome) < _MIN_TO_COMPARE:
        return None
    coursework = _coursework(final)[stated]
    top_outcome, top_coursework = np.quantile([outcome, coursework], 0.95, axis=1)
    all_low = top_outcome < _MIN_RATIO * max(top_coursework, _LOWEST_TOP)
    if all_low or _many_are_fractions(outcome * scale, coursework * scale):
        return f"its stated outcomes are far too low for its scale of {scale:g}"
    if top_coursework > 0 and top_outcome > _MAX_RATIO * top_coursework:
        return "its stated outcomes are many times its marks"
    if np.ptp(outcome) and np.ptp(coursework):
        correlation = np.corrcoef(outcome, coursework)[0, 1]
        if correlation < -min(3 / np.sqrt(len(outcome)), 0.9):  # three standard errors
            return "its stated outcomes fall as its marks rise"
    return None


def _many_are_fractions(outcome: Floats, coursework: Floats) -> bool:
    """Whether many with good coursework have under a point, as when one group's are fractions.

    An outcome of 0 does not count: it is what missing an exam gives.
    """
    good = coursework >= _MAX_RATIO
    fractions = good & (outcome > 0) & (outcome < 1)
    return bool(fractions.sum() >= max(_MIN_TO_COMPARE, good.sum() / 5))


def _coursework(final: Snapshot) -> Floats:
    """Each learner's average over the assessments for which anyone has a mark."""
    share = final.share * ~np.isnan(final.mark).all(axis=0)
    points = (np.nan_to_num(final.mark) * share).sum(axis=1)
    return np.asarray(points / np.maximum(share.sum(axis=1), 1e-9))
