"""All that an explanation may draw on: one stored prediction, and the learner's facts."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import date, datetime, timedelta
from functools import cached_property, partial
from typing import Any

import pandas as pd

from service.presentation import palette, wording
from trustcast.course.definition import Course
from trustcast.course.grading import Grading
from trustcast.events.batch import YearId
from trustcast.facts import LearnerFacts
from trustcast.facts.predictions import CohortSummary, MedianFacts, WeekPrediction
from trustcast.features import LABELS
from trustcast.limits import MIN_CELL_SIZE
from trustcast.store import summaries
from trustcast.store.database import Connection
from trustcast.store.facts import reading, sources
from trustcast.store.facts.reading import PastYear
from trustcast.store.runs import results


@dataclass(frozen=True)
class Case:
    week: int
    date: date  # the last day whose events are in the prediction
    read_until: datetime  # records that arrived later are not in the prediction
    grading: Grading
    said: dict[str, Any]  # the learner's row of the week's predictions
    history: list[WeekPrediction]
    facts: LearnerFacts | None  # as of now; None where the year's events are not stored or read
    summary: CohortSummary
    medians: MedianFacts | None
    quality: dict[str, Any]  # how the model did on past learners that it was not trained on
    past: list[PastYear]
    read_cohort: Callable[[], pd.DataFrame | None]
    own: bool = True  # the reader is the learner, not their teacher
    outside_model: str | None = None  # the school's own, if the class is its prediction

    @cached_property
    def cohort(self) -> pd.DataFrame | None:
        """Everyone's rows. Unlike `summary`, it takes longer to read in a larger course."""
        return self.read_cohort()

    @property
    def grade(self) -> float:
        return float(self.said["grade"])

    @property
    def predicted(self) -> str:
        return str(self.said["predicted"])

    @property
    def trust(self) -> float:
        return float(self.said["trust"])

    @property
    def topics(self) -> list[str]:
        return [topic for topic in LABELS if f"why_{topic}" in self.said]

    @property
    def has_newer_marks(self) -> bool:
        return bool(self.facts and self.facts.has_marks_since(self.week, self.read_until))

    @cached_property
    def looks(self) -> dict[str, palette.Look]:
        return palette.looks(self.grading.classes)

    @property
    def your(self) -> str:
        return "your" if self.own else "this learner’s"

    @property
    def decimals(self) -> int:
        return wording.decimals(self.grading.scale)

    def points(self, points: float, sign: str = "") -> str:
        """A difference between grades, or a mark."""
        return wording.grade(points, self.grading.scale, sign)

    def classed(self, grade: float) -> str:
        """A final or predicted grade, which rounding must not take into another class."""
        return wording.classed_grade(grade, self.grading)

    def out_of(self, grade: float) -> str:
        return f"{self.classed(grade)} out of {self.grading.scale:g}"


def has_reasons(case: Case) -> bool:
    return bool(case.topics)


def has_peers(case: Case) -> bool:
    return case.summary.size >= MIN_CELL_SIZE


def has_quality(case: Case) -> bool:
    return bool(case.quality.get("learners", 0) >= MIN_CELL_SIZE)


def prediction_date(course: Course, week: int) -> date:
    return course.calendar.start + timedelta(days=7 * week - 1)


def _may_see(facts: LearnerFacts | None, week: WeekPrediction, outside: bool) -> bool:
    """Not if a mark was hidden only after the run. An outside model may have read any."""
    hidden = facts.hidden_before(week.week) if facts else set()
    return hidden <= set(() if outside else week.hidden_marks.split())


def load(
    db: Connection, name: YearId, learner: str, week: int | None = None, *, own: bool = True
) -> Case | None:
    """A learner's case in a week, by default the last in which they were predicted.

    Render it while `db` is open. A learner is shown no week that may have read a hidden mark.
    """
    found = reading.predictions(db, name, learner, week)
    if not found or not (details := summaries.state(db, name).details):
        return None
    (theirs, shared), course = found, Course.of(details)
    if any(f"p_{each}" not in theirs.latest for each in course.grading.classes):
        return None  # the course's classes have been changed since that week
    week = theirs.weeks[-1].week
    run = sources.run_details(db, name, week)
    facts = dict(reading.each_learner(db, name, [learner], own=own)).get(learner)
    history = theirs.weeks
    if own:
        history = [each for each in history if _may_see(facts, each, run.training.outside)]
    if not history or history[-1].week != week:
        return None
    return Case(
        week=week,
        date=prediction_date(course, week),
        read_until=run.read_until,
        grading=course.grading,
        said={key: math.nan if value is None else value for key, value in theirs.latest.items()},
        history=history,
        facts=facts,
        summary=shared.cohorts[week],
        medians=shared.medians,
        quality=asdict(run.quality),
        past=reading.past_years(db, name),
        read_cohort=partial(results.sheet, db, name, week),
        own=own,
        outside_model=run.training.model if run.training.outside else None,
    )
