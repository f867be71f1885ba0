"""Courses, trust, alerts and predictions, to read."""

from collections.abc import Mapping
from datetime import datetime
from types import GenericAlias
from typing import Annotated, Any, Literal, get_args
from urllib.parse import unquote

import pandas as pd
from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, create_model

from service.access.bearer import allows, needs
from service.access.recording import TokenLog
from service.answered_alerts import AlertWithAnswer, Answers, with_answers
from service.dependencies import Current
from service.model_weeks import ModelWeek
from trustcast.alerts.doubt import Cause
from trustcast.events.batch import YearId
from trustcast.results import TRUST_GUIDES, TRUST_VALUES, Training
from trustcast.results.risks import MISSED, RISK_VALUES
from trustcast.store import overview
from trustcast.store.alerting import acknowledgements
from trustcast.store.runs import models, results, revisions
from trustcast.store.runs import risks as stored_risks
from trustcast.suppression import shown_risks, shown_training

router = APIRouter(prefix="/api/courses", tags=["courses"])
_YEAR = "/{course:path}/{year:path}"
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
    withheld: list[str]  # the classes that `predicted` leaves out, though they may have learners
    firing: list[AlertWithAnswer]
    message: str | None


_VALUES: dict[str, Any] = dict.fromkeys([*TRUST_VALUES, *TRUST_GUIDES], (float | None, ...))
Trust = create_model(
    "Trust",
    __doc__="A row of trust.csv, and the alert that puts it in doubt. A null figure is undefined "
    "or withheld.",
    week=(int, ...),
    as_of_week=(int, ...),
    view=(View, ...),
    scope=(str, ...),
    **_VALUES,
    doubt=(Cause | None, ...),
)


_RISK_VALUES: dict[str, Any] = dict.fromkeys(RISK_VALUES, (float | None, ...))
Risk = create_model(
    "Risk",
    __doc__="A row of risks.csv; null is undefined or withheld.",
    week=(int, ...),
    as_of_week=(int, ...),
    view=(View, ...),
    scope=(str, ...),
    by_result=(bool, ...),
    **_RISK_VALUES,
)


_MODEL_VALUES: dict[str, Any] = dict.fromkeys(TRUST_VALUES, (float | None, ...))
ModelTrust = create_model(
    "ModelTrust",
    __doc__="A row of models.csv; null is undefined or withheld.",
    model=(str, ...),
    week=(int, ...),
    as_of_week=(int, ...),
    view=(View, ...),
    scope=(str, ...),
    **_MODEL_VALUES,
)


def _sees_learners(
    context: Current,
    given: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
) -> bool:
    """A token that may read each learner's predictions is exempt from the rule on small numbers."""
    return given is not None and allows(context, given.credentials, "learners:read")


Exempt = Annotated[bool, Depends(_sees_learners)]


def _path_year(request: Request, context: Current, course: str, year: str) -> overview.YearState:
    """Routing splits the decoded path at its last slash, which may be inside the year's name."""
    sent = unquote(request.scope["raw_path"].split(b"/")[-2])
    both = f"{course}/{year}"
    names = [YearId(both.removesuffix(f"/{sent}"), sent), YearId(course, year)]
    with context.store.read() as db:
        for name in names:
            if "\0" not in both and (found := overview.year(db, name)):
                return found
    raise HTTPException(404, "There is no such course and year")


PathYear = Annotated[overview.YearState, Depends(_path_year)]


@router.get("", dependencies=_FIGURES)
def courses(context: Current, exempt: Exempt) -> list[Year]:
    """Every year of every course, with its last run."""
    with context.store.read() as db:
        states, answers = overview.years(db).values(), acknowledgements.standing(db)
        counts = overview.headcounts(db) if exempt else None
    return [_year(state, counts, answers) for state in states if state.is_known]


@router.get(f"{_YEAR}/trust", dependencies=_FIGURES, response_model=GenericAlias(list, Trust))
def trust(state: PathYear, context: Current, exempt: Exempt, view: View | None = None) -> Response:
    """The trust indices of every week, but for those in which all is withheld."""
    views = [view] if view else get_args(View)
    with context.store.read() as db:
        rows = results.trust(db, _name(state), *views, withhold=not exempt)
    rows["doubt"] = list(map(state.doubt.of_figures, rows.view, rows.week, rows.as_of_week))
    return _json(rows[rows.groupby(["view", "as_of_week", "week"]).n.transform("count") > 0])


@router.get(f"{_YEAR}/risks", dependencies=_FIGURES, response_model=GenericAlias(list, Risk))
def risks(state: PathYear, context: Current, exempt: Exempt, view: View | None = None) -> Response:
    """How many are expected not to pass and to leave, how many did, and the trust in both."""
    with context.store.read() as db:
        rows = stored_risks.table(db, _name(state))
    rows = rows[rows["view"] == view] if view else rows
    return _json((rows if exempt else shown_risks(rows))[list(Risk.model_fields)])


@router.get(f"{_YEAR}/alerts", dependencies=_FIGURES)
def alerts(state: PathYear, context: Current) -> list[AlertWithAnswer]:
    """Each time that an alert fired or resolved, oldest first."""
    with context.store.read() as db:
        answers = acknowledgements.standing(db, name := _name(state))
        return with_answers(name, results.alerts(db, name), answers)


@router.get(f"{_YEAR}/models", dependencies=_FIGURES)
def model_weeks(state: PathYear, context: Current, exempt: Exempt) -> list[ModelWeek]:
    """The school's own models and ours, week by week: coverage, agreement and alerts."""
    with context.store.read() as db:
        weeks = models.by_week(db, _name(state))
    return [ModelWeek.of(w, *each, exempt) for w, runs in weeks.items() for each in runs.items()]


@router.get(
    f"{_YEAR}/model-trust", dependencies=_FIGURES, response_model=GenericAlias(list, ModelTrust)
)
def model_trust(
    state: PathYear, context: Current, exempt: Exempt, view: View | None = None
) -> Response:
    """Each of those models' trust indices. Live and revised ones are Trustcast's estimates."""
    views = [view] if view else get_args(View)
    with context.store.read() as db:
        return _json(models.trust(db, _name(state), *views, withhold=not exempt))


@router.get(f"{_YEAR}/revisions", dependencies=_FIGURES)
def revised(state: PathYear, context: Current) -> list[revisions.Revision]:
    """Each time that published weeks were run again or withdrawn, oldest first."""
    with context.store.read() as db:
        return revisions.published(db, _name(state))


@router.get(
    f"{_YEAR}/predictions",
    dependencies=[needs("learners:read")],
    response_model=list[dict[str, Any]],
)
def predictions(
    state: PathYear,
    context: Current,
    log: TokenLog,
    week: Week = None,
    learner: str | None = None,
    missed: bool = False,
) -> Response:
    """One week's predictions, with what each feature adds to the grade (`why_*`).

    With `missed`, the risks of the learners whom a served outside model did not predict.
    """
    if state.year.anonymised_at:
        raise HTTPException(410, "This year was anonymised, and its predictions were deleted")
    week = week or (state.run.week if state.run else 1)
    with context.store.read() as db:
        rows = results.sheet(db, _name(state), week)
        if missed and rows is not None:
            others = results.sheet(db, _name(state), week, MISSED)
            rows = rows[:0] if others is None else others
    if rows is None:
        raise HTTPException(404, f"Week {week} is not published")
    rows = rows if learner is None else rows[rows.learner == learner]
    log.download(f"predictions of week {week}", _name(state), rows.learner.tolist())
    return _json(rows.assign(week=week, doubt=state.doubt.of_predictions(week)))


def _name(state: overview.YearState) -> YearId:
    return YearId(state.year.course, state.year.year)


def _year(
    state: overview.YearState, unmasked: Mapping[YearId, dict[str, int]] | None, answers: Answers
) -> Year:
    """`unmasked` holds every year's headcounts, for a token that is exempt."""
    summary, run = state.year, state.run
    training = run.training if run else None
    counts: Mapping[str, int | None] = (unmasked or {}).get(_name(state), {})
    if run and unmasked is None:
        training, counts = shown_training(run.training, run.shown_counts), run.shown_counts.classes
    return Year(
        course=summary.course,
        year=summary.year,
        state=state.phase,
        learners=summary.learners,
        weeks=summary.weeks,
        week=run.week if run else None,
        published_at=run.finished_at if run else None,
        training=training,
        predicted={name: count for name, count in counts.items() if count},
        withheld=[name for name, count in counts.items() if count is None],
        firing=with_answers(_name(state), state.firing, answers),
        message=(state.pending.error if state.pending else None)
        or summary.missing
        or summary.unsupported,
    )


def _json(rows: pd.DataFrame) -> Response:
    return Response(
        rows.to_json(orient="records", double_precision=15), media_type="application/json"
    )
