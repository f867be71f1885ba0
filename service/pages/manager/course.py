"""A year's page, section by section; and its report."""

from collections.abc import Callable

from fastapi import HTTPException, Request, Response

from service.access.recording import Log
from service.access.roles import Manager, PathYear, Staff
from service.dependencies import Current
from service.pages import comment_log
from service.pages.links import year_link
from service.pages.manager.sections import (
    CoursePage,
    Values,
    about,
    alerts,
    answers,
    classes,
    contacts,
    grading,
    indices,
    lead,
    models,
    risks,
)
from service.pages.rendering import render, served_report
from service.pages.routing import new_router
from service.pages.year_status import YearStatus, year_status, year_statuses
from service.presentation import figures, wording
from service.report import kept, shell, year_report
from trustcast.store import overview
from trustcast.store.database import Connection
from trustcast.store.facts import reading
from trustcast.store.runs import results, revisions, shown

router = new_router()
# In order. Each is shown by templates/manager/course/NAME.html, which sees its values as `section`,
# with `year`, `figures` and `weeks`. One that gives no values is left out.
_SECTIONS: dict[str, Callable[[CoursePage], Values | None]] = {
    "answers": answers.values,
    "lead": lead.values,
    "risks": risks.values,
    "contacts": contacts.values,
    "classes": classes.values,
    "models": models.values,
    "indices": indices.values,
    "alerts": alerts.values,
    "grading": grading.values,
    "about": about.values,
}


@router.get("/courses/{course}/{year}")
def course_page(
    request: Request, context: Current, person: Staff, name: PathYear, log: Log, week: str = ""
) -> Response:
    with context.store.read() as db:
        page = _read(db, year_status(db, context, name), week)
        others = [
            other
            for other in year_statuses(db, context, overview.Selection(courses=[name.course]))
            if other.name != name and (person.manages or person.teaches(other.name))
        ]
        sections = {title: values(page) for title, values in _SECTIONS.items()}
    if person.manages and (answered := sections["answers"]):
        comment_log.record_view(log, answered["cards"])
    return render(
        request,
        "manager/course.html",
        year=page.year,
        others=others,
        figures=page.figures,
        weeks=page.weeks,
        sections=sections,
    )


@router.get("/courses/{course}/{year}/report")
def report(context: Current, _: Manager, name: PathYear) -> Response:
    with context.store.read() as db:
        found = year_status(db, context, name)
        if page := kept.page(db, name, kept.REPORT):
            return served_report(page, shell.POLICY, year_link(name))
        if not (found.run and found.summary.events) or found.summary.anonymised_at:
            raise HTTPException(404, "A report needs the year’s predictions and its events.")
        if (year := reading.profile(db, name, found.summary.weeks or 0)) is None:
            raise HTTPException(503, "The year’s records are still being read. Reload in a moment.")
        weeks, realised = results.weeks(db, name), results.realised(db, name)
        predicted, rerun = shown.predicted(db, name), revisions.rerun_while_frozen(db, name)
    page = year_report(
        year, weeks, realised, simulated=context.demo, predicted=predicted, rerun=rerun
    )
    return served_report(page, shell.POLICY, year_link(name))


def _read(db: Connection, year: YearStatus, asked: str) -> CoursePage:
    trust = results.trust(db, year.name, *figures.VIEW_NAMES, withhold=True)
    weeks = figures.by_week(figures.best_rows(trust), year.doubt) if year.summary.has_course else {}
    named = {str(week): each for week, each in weeks.items()}
    if asked and asked not in named:
        known = f"This year has figures for {wording.weeks(weeks)}." if weeks else ""
        raise HTTPException(404, f"There are no figures for that week. {known}".strip())
    return CoursePage(db, year, trust, weeks, named.get(asked) or figures.opening(weeks))
