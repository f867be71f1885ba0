"""Figures and class names in the words of people who have no statistics."""

import math
from collections.abc import Iterable

TOO_FEW = "too few learners"
DASH = "–"


def in_ten(share: float | None) -> str:
    """A share to go before "of the learners": "about 8 in 10". Only 1 is "all", only 0 "none"."""
    if share is None or math.isnan(share):
        return "an unknown share"
    if share <= 0 or share >= 1:
        return "none" if share <= 0 else "all"
    tenths = math.floor(share * 10 + 0.5)
    return {0: "fewer than 1 in 10", 10: "more than 9 in 10"}.get(tenths, f"about {tenths} in 10")


def percent(share: float | None) -> str:
    """Such as "82%", or a dash where undefined. Rounding never turns a doubt into 0% or 100%."""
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


def sentence(text: str) -> str:
    """With a capital first letter, and the others as they are."""
    return text[:1].upper() + text[1:]
