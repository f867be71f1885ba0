"""Figures and class names in the words of people who have no statistics."""

import math
from collections.abc import Iterable
from datetime import date
from functools import lru_cache

import numpy as np

from trustcast.arrays import Floats
from trustcast.course.grading import Grading

TOO_FEW = "too few learners"
DASH = "–"


def in_ten(share: float | None) -> str:
    """A share to go before "of the learners": "about 8 in 10". Only 1 is "all", only 0 "none"."""
    if share is None or math.isnan(share):
        return "an unknown share"
    if share <= 0 or share >= 1:
        return "none" if share <= 0 else "all"
    tenths = (round(share * 100) + 5) // 10  # from the percentage, so that the two never disagree
    return {0: "fewer than 1 in 10", 10: "more than 9 in 10"}.get(tenths, f"about {tenths} in 10")


def percent(share: float | None) -> str:
    """Such as "82%", or a dash where undefined. Only exactly 0 or 1 gives 0% or 100%."""
    if share is None or math.isnan(share):
        return DASH
    rounded = round(share * 100)
    if 0 < share < 1 and rounded in (0, 100):
        return ">99%" if rounded else "<1%"
    return f"{rounded}%"


def between(low: float | None, high: float | None) -> str:
    """An interval of shares: "74% to 88%", or a dash where undefined."""
    ends = percent(low), percent(high)
    return DASH if DASH in ends else " to ".join(ends)


def decimals(scale: float) -> int:
    """How finely grades on a scale are shown."""
    return 1 if scale >= 10 else 2


def grade(points: float, scale: float, sign: str = "") -> str:
    """Such as "12.5" or "−0.3"; with the sign "+", "+0.3"."""
    return f"{points:{sign}z.{decimals(scale)}f}".replace("-", "−")


def round_within_class(points: float, grading: Grading, digits: int | None = None) -> float:
    """A grade as finely as grades are shown, rounded away from a bound that it would cross."""
    digits = decimals(grading.scale) if digits is None else digits
    nearest = round(points, digits)
    other = round(nearest + math.copysign(10.0**-digits, points - nearest), digits)
    return nearest if grading.class_of(nearest) == grading.class_of(points) else other


def each_within_class(points: Floats, grading: Grading, digits: int) -> Floats:
    """`round_within_class` of many. NaN stays."""
    rounded = np.array([round(each, digits) for each in points.tolist()], float)
    for place in np.flatnonzero(grading.classify(rounded) != grading.classify(points)):
        rounded[place] = round_within_class(float(points[place]), grading, digits)
    return rounded


def classed_grade(points: float, grading: Grading) -> str:
    """Such as "39.9" for 39.96, where a class begins at 40."""
    return grade(round_within_class(points, grading), grading.scale)


@lru_cache(maxsize=4096)
def day(when: date) -> str:
    """Such as "3 Oct 2026"."""
    return f"{when.day} {when:%b %Y}"


def class_name(name: str) -> str:
    """In words, "high_risk" is "high risk"; a school's own capitals are kept."""
    return name.replace("_", " ")


def either(classes: Iterable[str]) -> str:
    """A set of classes: "medium or high risk", "success or medium risk"."""
    names = [class_name(name) for name in classes]
    if all(name.endswith(" risk") for name in names):
        names = [name.removesuffix(" risk") for name in names[:-1]] + names[-1:]
    return listing(names, "or")


def listing(words: Iterable[str], joint: str = "and") -> str:
    """Such as "a, b and c"."""
    *first, last = [*words] or [""]
    return f"{', '.join(first)} {joint} {last}" if first else last


def counted(number: float, noun: str) -> str:
    """Such as "1 learner" or "1,204 learners"."""
    return f"{round(number):,} {noun}{'' if round(number) == 1 else 's'}"


def ordinal(number: int) -> str:
    """A place in a ranking.

    >>> [ordinal(number) for number in (1, 2, 3, 11, 112, 1021)]
    ['1st', '2nd', '3rd', '11th', '112th', '1,021st']
    """
    ending = "th" if number // 10 % 10 == 1 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number:,}{ending}"


def weeks(numbers: Iterable[int]) -> str:
    """Such as "week 3" or "weeks 3 to 5 and 9"."""
    rising = sorted(numbers)
    firsts = [week for week in rising if week - 1 not in rising]
    lasts = [week for week in rising if week + 1 not in rising]
    runs = (f"{a}" if a == b else f"{a} to {b}" for a, b in zip(firsts, lasts, strict=True))
    return f"week{'s' * (len(rising) > 1)} {listing(runs)}"


def course_length(own: int, with_late_starters: int) -> str:
    """Such as "35 weeks", or "35 weeks (40 with late starters)"."""
    longer = f" ({with_late_starters} with late starters)" if with_late_starters > own else ""
    return counted(own, "week") + longer


def in_class(name: str) -> str:
    """What follows "ended": "at high risk", or "in the class “fail”"."""
    words = class_name(name)
    if words.lower().endswith(" risk"):
        return f"at {words.removeprefix('at ')}"
    return f"in the class “{words}”"


def sentence(text: str) -> str:
    """With a capital first letter, and the others as they are."""
    return text[:1].upper() + text[1:]
