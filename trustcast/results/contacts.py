"""How many on the lists of calls were contacted, and trust for the contacted and the others."""

from dataclasses import dataclass
from datetime import date
from typing import Generic, TypeVar

from trustcast.arrays import Floats

Week = TypeVar("Week", int, date)  # a course's number, or a program's Sunday
PERIODS = ("this_week", "earlier")  # a year's current list, and all of its lists before that
CALL_OUTCOMES = ("reached", "no_answer", "not_needed", "unrecorded")
STRATA = ("contacted", "others")


@dataclass(frozen=True)
class CallCounts:
    """Each learner on a period's lists counts once, under the first outcome here that they had.

    None is withheld.
    """

    period: str
    listed: int | None
    reached: int | None
    no_answer: int | None
    not_needed: int | None
    unrecorded: int | None


@dataclass(frozen=True)
class StratumFigures(Generic[Week]):
    """Trust in one week's risk of not passing, for one of the STRATA.

    `expected` is the count that was predicted in that week, and `n` the count in this view. None
    is undefined, or withheld if its flag says so.
    """

    week: Week
    view: str
    stratum: str
    learners: float | None
    expected: float | None
    n: float | None
    n_low: float | None
    n_high: float | None
    level: float | None
    level_low: float | None
    level_high: float | None
    accuracy: float | None
    accuracy_low: float | None
    accuracy_high: float | None
    precision: float | None
    total_withheld: bool = False
    expected_withheld: bool = False
    count_withheld: bool = False
    accuracy_withheld: bool = False


@dataclass(frozen=True)
class Contacts(Generic[Week]):
    """Of a year of a course, or of a program. It is empty until someone has been listed."""

    calls: list[CallCounts]
    trust: list[StratumFigures[Week]]


@dataclass(frozen=True)
class StratumSums:
    """One view of one week of a course. `sums` is [stratum, the leading columns of a record]."""

    week: int
    view: int
    sums: Floats
