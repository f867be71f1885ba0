"""The report's comparison of sets of learners, cut down for the model card."""

import math

import msgspec

from service.report.sections import fairness
from service.report.subject import Subject


class SetFigures(msgspec.Struct, frozen=True):
    """None is withheld or undefined. A verdict is "worse" or "better" than the rest, or empty."""

    name: str
    learners: int | None
    level: float | None
    level_verdict: str
    missed: float | None
    missed_verdict: str


class Gaps(msgspec.Struct, frozen=True):
    by_attribute: dict[str, list[SetFigures]]  # empty where the sets are too small to compare
    behind: list[str]  # the sets that fared clearly worse, in their class or in either risk


def gaps(subject: Subject) -> Gaps:
    """Of a closed year."""
    found = fairness.values(subject) or {}
    tables = {
        table["name"]: [
            SetFigures(
                row["name"],
                None if math.isnan(row["level"]) else int(row["learners"]),
                _number(row["level"]),
                _verdict(row["level_gap"]),
                _number(row["missed"]),
                _verdict(-row["missed_gap"]),
            )
            for row in table["rows"]
        ]
        for table in found["tables"]
    }
    return Gaps(tables, found["behind"])


def _number(value: float) -> float | None:
    return None if math.isnan(value) else value


def _verdict(gap: float) -> str:
    return "better" if gap > 0 else "worse" if gap < 0 else ""
