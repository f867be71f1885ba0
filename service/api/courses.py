"""Courses, trust, alerts and predictions, to read."""

from datetime import datetime
from typing import Annotated, Any, Literal

import pandas as pd
from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import BaseModel

from service.access.bearer import needs
from service.dependencies import Current
from trustcast.events.batch import YearId
from trustcast.results import Alert, Training
from trustcast.store import overview
from trustcast.store.database import Connection
from trustcast.store.runs import results

router = APIRouter(prefix="/api/courses", tags=["courses"])
_YEAR = "/{course:path}/{year}"
_FIGURES = [needs("courses:read", unless_private=True)]
View = Literal["live", "revised", "realised"]
Week = Annotated[int | None, Query(ge=1, le=1000, description="Default: the last one published.")]


class Year(BaseModel):
    course: str
    year: str
    state: str
    learners: int | None
    weeks: int | None
    week: int | None
    published_at: datetime | None
    training: Training | None
    predicted: dict[str, int]
    firing: list[Alert]
    message: str | None


class Trust(BaseModel):
    """A row of trust.csv; null is undefined."""

    week: int
    as_of_week: int
    view: View
    scope: str
    n: float | None
    accuracy: float | None
    precision: float | None
    level: float | None
    margin: float | None
    accuracy_low: float | None
    accuracy_high: float | None
    level_low: float | None
    level_high: float | None
    expected_level: float | None
    alert_bound: float | None


@router.get("", dependencies=_FIGURES)
def courses(context: Current) -> list[Year]:
    """Every year of every course, with its last run."""
    with context.store.read() as db:
        states = overview.years(db).values()
    return [_year(state) for state in states if state.year.events or state.run]


@router.get(f"{_YEAR}/trust", dependencies=_FIGURES, response_model=list[Trust])
def trust(course: str, year: str, context: Current, view: View | None = None) -> Response:
    """The trust indices of every week; none for a year of fewer than ten learners."""
    views = [view] if view else ["live", "revised", "realised"]
    with context.store.read() as db:
        name = YearId(course, year)
        return _json(results.trust(db, name, *([] if _known(db, name).withheld else views)))


@router.get(f"{_YEAR}/alerts", dependencies=_FIGURES)
def alerts(course: str, year: str, context: Current) -> list[Alert]:
    """Each time that an alert fired or resolved, oldest first."""
    with context.store.read() as db:
        _known(db, name := YearId(course, year))
        return results.alerts(db, name)


@router.get(
    f"{_YEAR}/predictions",
    dependencies=[needs("learners:read")],
    response_model=list[dict[str, Any]],
)
def predictions(
    course: str, year: str, context: Current, week: Week = None, learner: str | None = None
) -> Response:
    """One week's predictions, with what each feature adds to the grade (`why_*`)."""
    with context.store.read() as db:
        last = _known(db, name := YearId(course, year)).run
        week = week or (last.week if last else 1)
        rows = results.sheet(db, name, week)
    if rows is None:
        raise HTTPException(404, f"Week {week} is not published")
    return _json((rows if learner is None else rows[rows.learner == learner]).assign(week=week))


def _known(db: Connection, name: YearId) -> overview.YearState:
    found = None if "\0" in "".join(name) else overview.year(db, name)
    if found is None:
        raise HTTPException(404, "There is no such course and year")
    return found


def _year(state: overview.YearState) -> Year:
    row, run = state.year, state.run
    return Year(
        course=row.course,
        year=row.year,
        state=state.phase,
        learners=row.learners,
        weeks=row.weeks,
        week=run.week if run else None,
        published_at=run.finished_at if run else None,
        training=run.training if run else None,
        predicted={} if state.withheld else state.learners,
        firing=state.firing,
        message=(state.pending.error if state.pending else None) or row.missing,
    )


def _json(rows: pd.DataFrame) -> Response:
    return Response(
        rows.to_json(orient="records", double_precision=15), media_type="application/json"
    )
