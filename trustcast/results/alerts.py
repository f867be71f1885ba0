"""An alert, and what the alerts carry from one week to the next. None of it names a learner."""

from dataclasses import dataclass, field
from typing import Literal

from typing_extensions import TypedDict  # pydantic refuses the one in `typing` before Python 3.12


class Facts(TypedDict, total=False):
    """The figures from which an alert is worded, in any language."""

    reason: str  # the id of its sentences in `alerts/en.toml`
    cause: str  # the id of its advice, where that is not the reason's own
    since_week: int  # in which a gap began
    judged_week: int  # whose predictions a drop contradicts
    observed: float
    expected: float
    bound: float
    scale: float
    assessments: list[str]
    follows: bool  # an earlier drop has reached one more class
    model: str  # the outside model that it is about
    watched: bool  # nobody is shown that model's predictions
    sent_classes: list[str]
    course_classes: list[str]


@dataclass(frozen=True)
class Alert:
    """An alert that starts or stops firing."""

    week: int
    kind: Literal["trust_drop", "data_gap", "leavers"]
    scope: str  # a class, a feed such as `marks`, `leave`, or one of `models.ALERT_SCOPES`
    state: Literal["firing", "resolved"]
    message: str  # plain English
    facts: Facts = field(default_factory=lambda: Facts())

    @property
    def since_week(self) -> int:
        """The one week to show after "since". A gap begins before the run that finds it."""
        return self.facts.get("since_week", self.week)

    @property
    def is_feed_gap(self) -> bool:
        """Predictions that are missing put no data in doubt, as a gap in any other feed does."""
        return self.kind == "data_gap" and self.scope != "predictions"

    @property
    def ended_with_year(self) -> bool:
        """Whether this change ends an alert that was never resolved, as its year closes."""
        return self.facts.get("reason") == "year_ended"


@dataclass(frozen=True)
class Gap:
    """A feed that looks wrong, and the latest measurement that showed it."""

    check: str  # an id in `alerts.gaps`
    since: float  # the term day from which it was measured
    found: float  # the term day of the run that found it
    week: int  # in which it began
    stake: float  # how much evidence it held when it was found
    symptom: str  # the id of its sentences in `alerts/en.toml`
    observed: float
    expected: float
    assessments: tuple[str, ...]


@dataclass
class Drop:
    """One fall in trust, however many classes it reaches."""

    week: int  # whose predictions are contradicted
    classes: list[str]
    explained: bool  # by a gap in the marks or the submissions


@dataclass(frozen=True)
class WorkTotals:
    """Sums that change whenever work is added or corrected."""

    submissions: int = 0
    marks: int = 0
    points: float = 0


@dataclass
class AlertState:
    classes: tuple[str, ...] = ()
    gaps: dict[str, Gap] = field(default_factory=dict)  # by feed
    read_from: dict[str, float] = field(default_factory=dict)  # by feed: the first term day checked
    drop: Drop | None = None
    sound_from: int = 0  # the first week that can be judged: after a fault, or a change of classes
    under_floor: list[str] = field(default_factory=list)
    work: WorkTotals = field(default_factory=WorkTotals)
