"""A prediction's contributions, each beside its fact, rounded so that the figures add up."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from service.explanations.case import Case
from service.presentation import facts as fact_words
from service.presentation import wording
from service.presentation.facts import TopicFact
from trustcast.arrays import Floats
from trustcast.course.grading import Grading
from trustcast.facts import LearnerFacts
from trustcast.features import LABELS

_TOPICS = list(LABELS)
COLUMNS = ["grade", "why_base", *(f"why_{topic}" for topic in _TOPICS)]


class Reason(NamedTuple):
    topic: str
    points: float
    facts: LearnerFacts | None

    @property
    def label(self) -> str:
        return LABELS[self.topic]

    @property
    def fact(self) -> TopicFact:
        return fact_words.of_topic(self.topic, self.facts)

    @property
    def value(self) -> str:
        """The learner's own, in words. It may be empty."""
        return self.fact.text


class Reasons(NamedTuple):
    base: float  # the grade predicted for a typical learner of the course
    parts: list[Reason]  # the strongest first

    @property
    def raising(self) -> list[Reason]:
        return [part for part in self.parts if part.points > 0]

    @property
    def lowering(self) -> list[Reason]:
        return [part for part in self.parts if part.points < 0]


def reasons(case: Case) -> Reasons:
    return of_prediction(case.said, case.grading, case.facts)


def of_prediction(row: Mapping[str, Any], grading: Grading, facts: LearnerFacts | None) -> Reasons:
    numbers = np.array([[row.get(column) for column in COLUMNS]], float)
    (parts,) = strongest_first(numbers, grading, [facts])
    return Reasons(round(row["why_base"], wording.decimals(grading.scale)), list(parts))


def strongest_first(
    numbers: Floats, grading: Grading, facts: Sequence[LearnerFacts | None], least: float = 0
) -> Iterator[Iterator[Reason]]:
    """For each row of COLUMNS, its reasons of at least so many points.

    Where hand-in times are not known, the points for timing count under the work handed in.
    """
    decimals = wording.decimals(grading.scale)
    steps, exact = 10**decimals, numbers[:, 2:] * 10**decimals
    bases = [round(base, decimals) for base in numbers[:, 1].tolist()]
    grades = wording.each_within_class(numbers[:, 0], grading, decimals)
    untimed = np.array([bool(x and not fact_words.knows_timing(x)) for x in facts], bool)
    work, timing = _TOPICS.index("handed_in"), _TOPICS.index("lateness")
    exact[untimed, work] += np.nan_to_num(exact[untimed, timing])
    exact[untimed, timing] = np.nan
    points = _apportion(exact, np.round((grades - bases) * steps)) / steps + 0.0
    order, counts = np.argsort(-abs(points), kind="stable"), (abs(points) >= least).sum(axis=1)
    topics, ranked = np.array(_TOPICS, object)[order], np.take_along_axis(points, order, axis=1)
    for *own, count, known in zip(
        topics.tolist(), ranked.tolist(), counts.tolist(), facts, strict=True
    ):
        yield map(Reason, *own, repeat(known, count))


def _apportion(exact: Floats, totals: Floats) -> Floats:
    """Whole numbers near each row that add up to its total. What played no part is left at 0.

    >>> _apportion(np.array([[1.4, 2.3, 0, -0.7, np.nan]]), np.array([3])).tolist()
    [[2.0, 2.0, 0.0, -1.0, nan]]
    """
    whole, known = np.round(exact), ~np.isnan(exact)
    played = known & (exact != 0)
    movable = np.where(played.any(axis=1, keepdims=True), played, known)
    short = np.nan_to_num(totals - np.nansum(whole, axis=1)) * known.any(axis=1)
    while len(rows := np.flatnonzero(short)):
        step = np.sign(short[rows])
        errors = np.where(movable[rows], (exact - whole)[rows] * step[:, None], -np.inf)
        whole[rows, errors.argmax(axis=1)] += step
        short[rows] -= step
    return whole
