"""The list of a teacher's learners, and its export."""

import math
from typing import Annotated

from fastapi import Query, Request, Response

from service.access.recording import Log
from service.access.roles import PathYear, Teacher
from service.calls.viewer import Viewer
from service.dependencies import Current
from service.explanations.case import prediction_date
from service.pages.downloads import csv_download
from service.pages.links import year_link
from service.pages.rendering import redirect, render
from service.pages.routing import new_router
from service.pages.teacher import class_list, class_rows
from service.pages.teacher.class_list import PAGE, ListQuery
from service.pages.year_status import year_status
from trustcast.results.risks import RISK_COLUMNS

router = new_router()
FromAddress = Annotated[ListQuery, Query()]


@router.get("/courses/{course}/{year}/learners")
def class_page(
    request: Request,
    context: Current,
    person: Teacher,
    name: PathYear,
    query: FromAddress,
    log: Log,
) -> Response:
    with context.store.read() as db:
        year = year_status(db, context, name)
        if not year.summary.has_course or year.summary.anonymised_at:
            return redirect(year_link(name))
        everyone = class_list.read(db, person, year)
        narrowed = class_list.narrowed(everyone, query)
        found = class_list.ordered(narrowed, query)
        pages = max(math.ceil(len(found) / PAGE), 1)
        first = (min(query.page, pages) - 1) * PAGE
        rows = list(class_rows.rows(db, found[first : first + PAGE], year))
        in_touch = Viewer.of(db, person).in_touch_with(db, name, [row["learner"] for row in rows])
    log.view("list of learners", name, found.learner[first : first + PAGE])
    return render(
        request,
        "teacher/class.html",
        year=year,
        query=query.model_copy(update={"page": first // PAGE + 1}),
        groups=[(group, group) for group in sorted(everyone.group.dropna().unique())],
        learners=len(everyone),
        namesakes=class_list.namesakes(everyone),
        counts=narrowed.listed_class.value_counts().to_dict(),
        narrowed=len(narrowed),
        expected=narrowed[list(RISK_COLUMNS)].dropna(axis=1, how="all").sum().to_dict(),
        found=len(found),
        first=first,
        pages=pages,
        rows=rows,
        in_touch=in_touch,
        predicted_on=year.run and prediction_date(year.course, year.run.week),
    )


@router.get("/courses/{course}/{year}/learners.csv")
def export(
    context: Current, person: Teacher, name: PathYear, query: FromAddress, log: Log
) -> Response:
    with context.store.read() as db:
        year = year_status(db, context, name)
        if not year.summary.has_course or year.summary.anonymised_at:
            return redirect(year_link(name))
        everyone = class_list.read(db, person, year)
        found = class_list.ordered(class_list.narrowed(everyone, query), query)
        table = class_rows.for_export(db, found, year)
    log.download("list of learners", name, found.learner.tolist())
    return csv_download(context, table, " ".join(name))
