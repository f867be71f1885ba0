"""Where each year stands: its last run, that run's figures, and what is wrong with it."""

import math
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from fastapi import HTTPException

from service.context import Context
from trustcast import clock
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
    live: dict[str, overview.TrustFigures]  # the last run's trust, by scope
    options: CourseOptions

    def __post_init__(self) -> None:
        self.summary, self.run, self.phase = self.state.year, self.state.run, self.state.phase
        self.over = self.phase in ("history", "closed")
        self.firing = [] if self.over else self.state.firing

    @cached_property
    def course(self) -> Course:
        return self.summary.definition

    @property
    def grading(self) -> Grading:
        return self.course.grading

    @property
    def doubtful(self) -> bool:
        return any(alert.kind == "data_gap" for alert in self.firing)

    @property
    def warnings(self) -> list[tuple[int, Words]]:
        """Each alert that fires, and the week in which it began."""
        return [(alert.since_week, words(alert, "en")) for alert in self.firing]

    @property
    def borrowed(self) -> list[str]:
        return list(self.run.training.borrowed) if self.run else []

    @cached_property
    def trouble(self) -> str | None:
        """What stops its predictions: "unknown" (calendar), "late", or its pending run's state."""
        if self.phase == "unknown":
            return "unknown"
        if self.state.pending and self.state.pending.state in ("no_history", "no_feed", "failed"):
            return str(self.state.pending.state)
        if self.over or not self.summary.learners:
            return None
        due = self.summary.timetable(self.options).weeks_due(clock.now() - _LATE)
        return "late" if len(due) > (self.run.week if self.run else 0) else None

    @property
    def rank(self) -> tuple[int, bool, float]:
        """Worst first: by alerts, then by trouble, then by the global index."""
        level = self.figure("global", "level")
        return -len(self.firing), not self.trouble, math.inf if level is None else level

    def figure(self, scope: str, column: str) -> float | None:
        """Of the live view, unless it is withheld."""
        return getattr(self.live.get(scope), column, None)


def year_statuses(db: Connection, context: Context, which: overview.Selection) -> list[YearStatus]:
    """By course and year."""
    trust = overview.trust(db, which)
    return [
        YearStatus(
            name,
            state,
            {row.scope: row for row in trust.get(name, []) if row.view == "live"},
            context.settings.options(name.course),
        )
        for name, state in overview.years(db, which).items()
        if state.year.events or state.run  # a replay of files can be saved without its events
    ]


def year_status(db: Connection, context: Context, name: YearId) -> YearStatus:
    for found in year_statuses(db, context, overview.Selection(name)):
        return found
    raise HTTPException(404, "There is no such course, or no such year of it.")
