"""What pooling gives for a program. A week is a calendar week, named by its Sunday."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from trustcast.results.risks import RISK_VALUES

PROGRAM_KEYS = ("program", "week", "view", "scope")
# `predicted` is how many are predicted in the class, or flagged for the risk.
PROGRAM_VALUES = ("learners", "predicted", *RISK_VALUES)
PROGRAM_TABLE = (*PROGRAM_KEYS, "courses", *PROGRAM_VALUES)


@dataclass(frozen=True)
class ProgramDrop:
    """One fall in a program's trust, however many classes it reaches."""

    since: date
    judged_week: date  # whose predictions are contradicted
    classes: list[str]
    direction: str  # `worse` or `better`: how learners are doing, against what was said
    until: date | None = None
    outcome: Literal["recovered", "year_ended"] | None = None

    @property
    def firing(self) -> bool:
        return self.until is None


@dataclass(frozen=True)
class ProgramResult:
    courses: list[str]  # those with a published week
    week: date | None  # the latest
    judged_week: date  # the earlier week whose revised levels the alert looks at
    drops: list[ProgramDrop]  # oldest first

    @property
    def firing(self) -> ProgramDrop | None:
        return self.drops[-1] if self.drops and self.drops[-1].firing else None


@dataclass(frozen=True)
class ProgramFigures:
    """A row of the programs' table. None is undefined, or withheld if its flag says so."""

    program: str
    week: date
    view: str
    scope: str
    courses: int
    learners: float | None
    predicted: float | None
    n: float | None
    n_low: float | None
    n_high: float | None
    accuracy: float | None
    accuracy_low: float | None
    accuracy_high: float | None
    precision: float | None
    margin: float | None
    level: float | None
    level_low: float | None
    level_high: float | None
    total_withheld: bool
    predicted_withheld: bool
    count_withheld: bool
    level_withheld: bool
    accuracy_withheld: bool
