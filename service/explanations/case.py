"""All that an explanation may draw on: one stored prediction, and what surrounds it."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import pandas as pd
import sqlalchemy as sa

from service.explanations.past import PastYear, past_years
from service.presentation import palette, wording
from trustcast.course.definition import Course
from trustcast.course.grading import Grading
from trustcast.events.batch import YearId
from trustcast.features import LABELS
from trustcast.limits import MIN_CELL_SIZE
from trustcast.store.runs import results
from trustcast.store.schema import of_year
from trustcast.store.tables import runs, years


@dataclass(frozen=True)
class Case:
    week: int
    grading: Grading
    said: dict[str, Any]  # the learner's row of the week's predictions
    cohort: pd.DataFrame  # everyone's rows
    quality: dict[str, Any]  # how the model did on past learners that it was not trained on
    past: list[PastYear]
    own: bool = True  # the reader is the learner, not their teacher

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

    @cached_property
    def looks(self) -> dict[str, palette.Look]:
        return palette.looks(self.grading.classes)

    @property
    def your(self) -> str:
        return "your" if self.own else "this learner’s"

    @property
    def decimals(self) -> int:
        return wording.decimals(self.grading.scale)

    def points(self, grade: float, sign: str = "") -> str:
        return wording.grade(grade, self.grading.scale, sign)

    def out_of(self, grade: float) -> str:
        return f"{self.points(grade)} out of {self.grading.scale:g}"


def has_reasons(case: Case) -> bool:
    return bool(case.topics)


def has_peers(case: Case) -> bool:
    return len(case.cohort) >= MIN_CELL_SIZE


def has_quality(case: Case) -> bool:
    return bool(case.quality.get("learners", 0) >= MIN_CELL_SIZE)


def load(
    db: sa.Connection, name: YearId, learner: str, week: int | None = None, *, own: bool = True
) -> Case | None:
    """A learner's case in a published week, by default the last, if they were predicted in it."""
    published = sa.select(*runs.c["week", "run_state"]).where(
        of_year(runs, name), runs.c.state == "published"
    )
    wanted = published if week is None else published.where(runs.c.week == week)
    run = db.execute(wanted.order_by(runs.c.week.desc()).limit(1)).first()
    cohort = results.sheet(db, name, run.week) if run else None
    details = db.scalar(sa.select(years.c.details).where(of_year(years, name)))
    if run is None or cohort is None or not details:
        return None
    theirs: list[Any] = cohort[cohort.learner == learner].to_dict("records")
    grading = Course.of(details).grading
    if not theirs or any(f"p_{each}" not in cohort for each in grading.classes):
        return None  # or the course's classes have been changed since that week
    quality = asdict(run.run_state.quality)
    return Case(run.week, grading, theirs[0], cohort, quality, past_years(db, name), own)
