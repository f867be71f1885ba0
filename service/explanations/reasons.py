"""A prediction's contributions, each beside its fact, rounded so that the figures add up."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from service.explanations.case import Case
from service.presentation import facts as fact_words
from service.presentation import wording
from service.presentation.facts import TopicFact
from trustcast.course.grading import Grading
from trustcast.facts import LearnerFacts
from trustcast.features import LABELS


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
    """Where hand-in times are not known, the points for timing count under the work handed in."""
    decimals = wording.decimals(grading.scale)
    steps, base = 10**decimals, round(row["why_base"], decimals)
    exact = {t: points * steps for t in LABELS if (points := row.get(f"why_{t}")) is not None}
    if facts and not fact_words.knows_timing(facts) and "lateness" in exact:
        exact["handed_in"] += exact.pop("lateness")
    total = round((wording.round_within_class(row["grade"], grading) - base) * steps)
    parts = [
        Reason(topic, whole / steps, facts)
        for topic, whole in zip(exact, _apportion(list(exact.values()), total), strict=True)
    ]
    return Reasons(base, sorted(parts, key=lambda part: -abs(part.points)))


def _apportion(exact: list[float], total: int) -> list[int]:
    """Whole numbers near `exact` that add up to `total`. What played no part is left at 0.

    >>> _apportion([1.4, 2.3, 0, -0.7], 3)
    [2, 2, 0, -1]
    """
    whole = [round(each) for each in exact]
    while short := total - sum(whole):
        step = 1 if short > 0 else -1
        errors = [(bool(e), (e - w) * step) for e, w in zip(exact, whole, strict=True)]
        whole[errors.index(max(errors))] += step
    return whole
