"""Where each year stands: its last run, that run's figures, and what is wrong with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from statistics import median

from fastapi import HTTPException

from service.context import Context
from service.presentation.figures import WeekFigures
from service.presentation.risks import RiskRow
from trustcast import clock
from trustcast.alerts.doubt import Cause, Doubt
from trustcast.alerts.wording import Words, words
from trustcast.course.definition import Course
from trustcast.course.grading import Grading
from trustcast.course.options import CourseOptions
from trustcast.events.batch import YearId
from trustcast.store import overview
from trustcast.store.database import Connection

_LATE = timedelta(hours=2)


@dataclass
class YearStatus:
    name: YearId
    state: overview.YearState
    options: CourseOptions
    # The last run's live figures. A brief status has neither, so that reading one there fails.
    live: Sequence[overview.TrustFigures] = field(init=False, repr=False, compare=False)
    risks: dict[str, RiskRow] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        self.summary, self.run, self.phase = self.state.year, self.state.run, self.state.phase
        self.over = self.phase in ("history", "closed")
        self.firing = [] if self.over else self.state.firing
        self.drops = [
            alert
            for alert in self.firing
            if alert.kind == "trust_drop" and "model" not in alert.facts
        ]

    @property
    def course(self) -> Course:
        return self.summary.definition

    @property
    def grading(self) -> Grading:
        return self.course.grading

    @property
    def doubtful(self) -> bool:
        return any(alert.is_feed_gap for alert in self.firing)

    @property
    def outside_model(self) -> str | None:
        """The school's own model, if the last run served one."""
        return self.run.training.model if self.run and self.run.training.outside else None

    @property
    def warnings(self) -> list[tuple[int, Words]]:
        """Each alert that fires, and the week in which it began."""
        return [(alert.since_week, words(alert, "en")) for alert in self.firing]

    @property
    def has_little_history(self) -> bool:
        return bool(self.run and self.run.training.has_little_history)

    @cached_property
    def trouble(self) -> str | None:
        """What stops its predictions: "unknown" (calendar), "late", or its pending run's state."""
        if self.phase == "unknown":
            return "unknown"
        if self.state.pending and self.state.pending.state in ("no_feed", "failed"):
            return str(self.state.pending.state)
        if self.over or not self.summary.learners:
            return None
        return "late" if self.state.overdue(self.options) > _LATE else None

    @property
    def first_run_due(self) -> bool:
        if self.run or self.over or not self.summary.learners:
            return False
        return bool(self.summary.timetable(self.options).weeks_due(clock.now()))

    @property
    def doubt(self) -> Doubt:
        return self.state.doubt

    @property
    def predictions_doubt(self) -> Cause | None:
        """What puts the last run's predictions in doubt."""
        return self.doubt.of_predictions(self.run.week) if self.run else None

    @property
    def gap_left(self) -> bool:
        """Whether the year closed with a gap in its data."""
        return self.over and self.doubt.gap_unresolved

    @cached_property
    def figures(self) -> WeekFigures | None:
        """The last run's live view."""
        if not (self.run and self.live and self.summary.has_course):
            return None
        return WeekFigures.of(self.live, self.doubt, self.run.week)


def worst_first(
    years: Sequence[YearStatus], shares: Mapping[YearId, overview.LiveShares]
) -> list[YearStatus]:
    """By alerts, then by trouble, then by the lower of "found" and "flags right".

    A figure that is withheld counts as the median of the other courses', so it moves its course
    neither up nor down. The share of all predictions that are right breaks ties.
    """

    def filled(figure: str) -> list[float]:
        values: list[float | None] = [getattr(shares[year.name], figure) for year in years]
        middle = median([value for value in values if value is not None] or [0])
        return [middle if value is None else value for value in values]

    known = zip(filled("found"), filled("flags_right"), filled("right"), strict=True)
    ranks = {
        year.name: (-len(year.firing), not year.trouble, min(found, flags_right), right)
        for year, (found, flags_right, right) in zip(years, known, strict=True)
    }
    return sorted(years, key=lambda year: ranks[year.name])


def year_statuses(db: Connection, context: Context, which: overview.Selection) -> list[YearStatus]:
    """By course and year."""
    trust, risks = overview.live_trust(db, which), overview.live_risks(db, which)
    years = brief_statuses(db, context, which)
    for year in years:
        year.live = trust[year.name]
        year.risks = {row.scope: RiskRow(row) for row in risks[year.name]}
    return years


def brief_statuses(db: Connection, context: Context, which: overview.Selection) -> list[YearStatus]:
    """The same with no figures."""
    return [
        YearStatus(name, state, context.settings.options(name.course))
        for name, state in overview.years(db, which).items()
        if state.is_known
    ]


def year_status(db: Connection, context: Context, name: YearId) -> YearStatus:
    for found in year_statuses(db, context, overview.Selection(name)):
        return found
    raise HTTPException(404, "There is no such course, or no such year of it.")
