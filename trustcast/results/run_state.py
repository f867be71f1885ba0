"""What one run leaves for the next. None of it is about any one learner."""

from dataclasses import dataclass, field

from trustcast.results.alerts import AlertState
from trustcast.trust.weekly_tallies import WeeklyTallies


@dataclass(frozen=True)
class WorkEvidence:
    """Sums over the forecasts of next work that were checked, weighted by the work they covered."""

    due: float = 0
    extra_handed_in: float = 0
    variance: float = 0
    marked: float = 0
    extra_points: float = 0


@dataclass(frozen=True)
class Quality:
    """How the model did, at this point of the course, on past learners that it had not seen."""

    confusion: list[list[int]]  # [true class][predicted class]
    accuracy: float
    grade_error: float  # mean absolute, on the course's scale
    learners: int


@dataclass(frozen=True)
class RunState:
    tallies: WeeklyTallies  # of this week and the earlier ones, under this week's beliefs
    tallied: list[int]  # how many predictions each of those weeks had
    evidence: WorkEvidence
    quality: Quality
    alerts: AlertState = field(default_factory=AlertState)


@dataclass(frozen=True)
class RealisedState:
    """A closed year's tallies, kept so that a corrected outcome costs only that learner."""

    classes: tuple[str, ...]
    weeks: list[int]
    tallies: WeeklyTallies
