"""A year's trust, by week and class, with its alerts; and its report."""

from typing import Any

import pandas as pd
from fastapi import HTTPException, Request, Response
from markupsafe import Markup

from service.access.roles import Manager, PathYear, Staff
from service.dependencies import Current
from service.pages import doubt, past_results
from service.pages.rendering import render, served_report
from service.pages.routing import new_router
from service.pages.year_status import YearStatus, year_status, year_statuses
from service.presentation import charts, palette, wording
from service.presentation.revisions import rerun_notice
from service.report import shell, year_report
from trustcast.alerts.wording import words
from trustcast.store import overview
from trustcast.store.database import Connection
from trustcast.store.facts import reading
from trustcast.store.runs import results, revisions, shown

router = new_router()


@router.get("/courses/{course}/{year}")
def course_page(
    request: Request, context: Current, person: Staff, name: PathYear, week: int | None = None
) -> Response:
    with context.store.read() as db:
        year = year_status(db, context, name)
        others = [
            other
            for other in year_statuses(db, context, overview.Selection(courses=[name.course]))
            if other.name != name and (person.manages or person.teaches(other.name))
        ]
        trust = _trust(db, year, week) if year.run and year.summary.details else {}
        changes = [(alert, words(alert, "en")) for alert in results.alerts(db, name)]
        rerun = rerun_notice(revisions.rerun_while_frozen(db, name))
        gap_left = doubt.final_grades(db, year)
        past = past_results.of_course(db, name._replace(year=""))
    return render(
        request,
        "manager/course.html",
        year=year,
        others=others,
        shown=trust,
        changes=changes,
        past=past,
        gap_left=gap_left,
        rerun=rerun,
    )


@router.get("/courses/{course}/{year}/report")
def report(context: Current, _: Manager, name: PathYear) -> Response:
    with context.store.read() as db:
        found = year_status(db, context, name)
        if not (found.run and found.summary.events):
            raise HTTPException(404, "A report needs the year’s predictions and its events.")
        if (year := reading.profile(db, name, found.summary.weeks or 0)) is None:
            raise HTTPException(503, "The year’s records are still being read. Reload in a moment.")
        weeks, realised = results.weeks(db, name), results.realised(db, name)
        predicted, rerun = shown.predicted(db, name), revisions.rerun_while_frozen(db, name)
    page = year_report(
        year, weeks, realised, simulated=context.demo, predicted=predicted, rerun=rerun
    )
    return served_report(page, shell.POLICY)


def _trust(db: Connection, year: YearStatus, week: int | None) -> dict[str, Any]:
    """One week's figures, in the best view that there is of it, and the charts of every week."""
    trust = results.trust(db, year.name, "live", "revised", "realised", withhold=True)
    trust = trust[(trust.view != "revised") | (trust.as_of_week == trust.as_of_week.max())]
    if trust.empty:
        return {}
    views = {str(view): rows for view, rows in trust.groupby("view")}
    best = pd.concat(views[v] for v in ("realised", "revised", "live") if v in views)
    best = best.drop_duplicates(["week", "scope"]).sort_values("week", kind="stable")
    weeks = best.week.unique().tolist()
    # A closed year opens half-way: by its last week, there was little left to predict.
    if week is None or week not in weeks:
        week = int(weeks[len(weeks) // 2] if "realised" in views else weeks[-1])
    scopes = {row.scope: row for row in best[best.week == week].itertuples()}
    classes = [scope for scope in map(str, scopes) if scope not in ("overall", "global")]
    looks = palette.looks(classes)
    return {
        "week": week,
        "weeks": weeks,
        "view": scopes["overall"].view,
        "scopes": scopes,
        "classes": classes,
        "counts": shown.counts(db, year.name, week).classes,
        "charts": {scope: _chart(views, scope, looks[scope]) for scope in classes},
        "by_week": {each: list(rows.itertuples()) for each, rows in best.groupby("week")},
    }


def _chart(views: dict[str, pd.DataFrame], scope: str, look: palette.Look) -> Markup:
    own = {view: rows[rows.scope == scope] for view, rows in views.items()}
    live = own["live"]
    if all(rows.level.isna().all() for rows in own.values()):
        return Markup('<p class="muted">{}.</p>').format(wording.sentence(wording.TOO_FEW))
    traces = [
        charts.band(live.week, live.level_low, live.level_high, "Likely range", look),
        charts.line(live.week, live.level, "Said that week", look, "dash"),
    ]
    for view, title in (("realised", "Turned out"), ("revised", "Seen from today")):
        if view in own:
            traces.append(charts.line(own[view].week, own[view].level, title, look))
            break
    whole_weeks = {"dtick": max(1, round(len(live) / 6))}
    chart = charts.figure(
        traces, xaxis=whole_weeks, yaxis=charts.SHARES, height=230, showlegend=False
    )
    about = f"The trust level of {wording.class_name(scope)}, by week. A table of it follows."
    return charts.embed(chart, about)
