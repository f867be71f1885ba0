"""A year's model card: what its predictions are for, what they rest on, and how they have done."""

import math
from dataclasses import dataclass
from importlib.metadata import version
from itertools import groupby

from fastapi import Request, Response

from service.access.people import Person
from service.access.roles import PathYear, Staff
from service.dependencies import Current
from service.pages.rendering import render
from service.pages.routing import new_router
from service.pages.year_status import YearStatus, year_status, year_statuses
from service.presentation import figures
from service.presentation.figures import WeekFigures
from service.presentation.revisions import rerun_notice
from service.presentation.risks import RiskRow, RiskWeeks
from service.report import gaps, of_year
from trustcast import clock
from trustcast.errors import InputError
from trustcast.features import LABELS
from trustcast.features.groups import INPUTS
from trustcast.models import starter
from trustcast.store import overview
from trustcast.store.database import Connection
from trustcast.store.facts import reading
from trustcast.store.runs import provenance, results, revisions, risks

router = new_router()
_WEEKS_SHOWN = 8
_FEEDS = {"mark": "marks", "submission": "submissions", "activity": "activity"}


@dataclass(frozen=True)
class Measured:
    """Some weeks of a year, each in its best view, with small numbers withheld."""

    year: YearStatus
    weeks: list[tuple[WeekFigures, RiskRow | None]]  # with the risk of not passing
    rerun: str | None

    @property
    def checked(self) -> bool:
        return self.weeks[-1][0].view == "realised"

    @property
    def withheld(self) -> bool:
        return all(week.right is None and week.found is None for week, _ in self.weeks)


@router.get("/courses/{course}/{year}/model-card")
def model_card(request: Request, context: Current, person: Staff, name: PathYear) -> Response:
    with context.store.read() as db:
        year = year_status(db, context, name)
        own = _measured(db, year)
        others = year_statuses(db, context, overview.Selection(courses=[name.course]))
        checked = own if own and own.checked else _last_checked(db, person, year, others)
        excluded = _excluded(year)
        read = provenance.sources(db, name, year.run.week) if year.run else []
        values = {
            "measured": [each for each in (own, None if checked is own else checked) if each],
            "checked": checked,
            "gaps": checked and gaps.of_closed_year(db, checked.year.summary),
            "learnt_from": [each for each in read if each != name and each not in excluded],
            "served": _served(db, year),
            "absent_feeds": _absent_feeds(db, year),
        }
    return render(
        request,
        "manager/model_card.html",
        **values,
        year=year,
        classes=of_year.bounds(year.grading) if year.summary.has_course else None,
        topics=[label for key, label in LABELS.items() if key != INPUTS],
        starter_credit=_starter_credit(year),
        release=version("trustcast"),
        today=clock.now(),
        kept_days=context.settings.keep_personal_days,
        learner_page=context.demo or year.options.learner_page,
    )


def _measured(db: Connection, year: YearStatus) -> Measured | None:
    if not (year.run and year.summary.has_course):
        return None
    trust = results.trust(db, year.name, *figures.VIEW_NAMES, withhold=True)
    if not (weeks := figures.by_week(figures.best_rows(trust), year.doubt)):
        return None
    not_pass = RiskWeeks.of(risks.table(db, year.name), "not_pass")
    rows = [
        (weeks[week], both[1] if (both := not_pass.in_week(week)) else None)
        for week in _spread(list(weeks))
    ]
    return Measured(year, rows, rerun_notice(revisions.rerun_while_frozen(db, year.name)))


def _spread(weeks: list[int]) -> list[int]:
    """From the first, since the early weeks are the weakest and matter most.

    >>> _spread(list(range(1, 21)))
    [1, 4, 7, 10, 13, 16, 19, 20]
    """
    return [*weeks[: -1 : math.ceil(len(weeks) / _WEEKS_SHOWN)], weeks[-1]]


def _last_checked(
    db: Connection, person: Person, year: YearStatus, others: list[YearStatus]
) -> Measured | None:
    """The latest other year, of those that they may see, whose results are known."""
    closed = [
        other
        for other in others
        if other.over and other.run and other.summary.has_course and other.name != year.name
        if person.manages or person.teaches(other.name)
    ]
    closed.sort(key=lambda other: other.course.calendar.start, reverse=True)
    measured = (_measured(db, other) for other in closed)
    return next((each for each in measured if each and each.checked), None)


def _excluded(year: YearStatus) -> list[tuple[str, str]]:
    return [(each.course, each.year) for each in year.run.training.excluded] if year.run else []


def _served(db: Connection, year: YearStatus) -> list[tuple[str, list[int]]]:
    """Each model that has been served in the year, with its weeks."""
    by_model = groupby(provenance.trainings(db, year.name).items(), lambda each: each[1].model)
    return [(model, [week for week, _ in weeks]) for model, weeks in by_model]


def _absent_feeds(db: Connection, year: YearStatus) -> list[str]:
    if (facts := reading.year(db, year.name)) is None:
        return []
    present = facts.record.feeds | ({"activity"} if facts.has_clicks is not False else set())
    return [words for feed, words in _FEEDS.items() if feed not in present]


def _starter_credit(year: YearStatus) -> str:
    try:
        return starter.load(year.options.starter).credit
    except InputError:
        return "The file that the setting starter names cannot be read."
