"""The list of a teacher's learners, and its export."""

import codecs
import io
import math
from typing import Annotated, Any
from urllib.parse import quote

import pandas as pd
from fastapi import Query, Request, Response

from service.access.roles import PathYear, Teacher
from service.dependencies import Current
from service.pages.links import year_link
from service.pages.rendering import redirect, render
from service.pages.routing import new_router
from service.pages.teacher import class_list
from service.pages.teacher.class_list import PAGE, ListQuery
from service.pages.year_status import year_status
from service.presentation import spreadsheet
from trustcast.features import LABELS, in_words

router = new_router()
FromAddress = Annotated[ListQuery, Query()]


@router.get("/courses/{course}/{year}/learners")
def class_page(
    request: Request, context: Current, person: Teacher, name: PathYear, query: FromAddress
) -> Response:
    with context.store.read() as db:
        year = year_status(db, context, name)
        if not year.summary.details:
            return redirect(year_link(name))
        everyone = class_list.read(db, person, year)
    narrowed = class_list.narrowed(everyone, query)
    found = class_list.ordered(narrowed, query)
    pages = max(math.ceil(len(found) / PAGE), 1)
    first = (min(query.page, pages) - 1) * PAGE
    return render(
        request,
        "teacher/class.html",
        year=year,
        query=query.model_copy(update={"page": first // PAGE + 1}),
        groups=[(group, group) for group in sorted(everyone.group.dropna().unique())],
        learners=len(everyone),
        counts=narrowed.predicted.value_counts().to_dict(),
        narrowed=len(narrowed),
        found=len(found),
        first=first,
        pages=pages,
        rows=_rows(found[first : first + PAGE], year.grading.scale),
    )


def _rows(table: pd.DataFrame, scale: float) -> list[Any]:
    """Each with its main reasons, leaving out any too slight to show in a grade."""
    rows: list[Any] = table.astype(object).where(table.notna(), None).to_dict("records")
    ranks = class_list.main_reasons(table)
    for place, row in enumerate(rows):
        row["reasons"] = []
        for topic, points in ((topics[place], each[place]) for topics, each in ranks):
            if abs(points) >= scale / 100:
                value = row[f"value_{topic}"]
                words = "" if value is None else in_words(topic, value, scale)
                row["reasons"].append((LABELS[topic], words, points))
    return rows


@router.get("/courses/{course}/{year}/learners.csv")
def export(context: Current, person: Teacher, name: PathYear, query: FromAddress) -> Response:
    with context.store.read() as db:
        year = year_status(db, context, name)
        if not year.summary.details:
            return redirect(year_link(name))
        everyone = class_list.read(db, person, year)
    found = class_list.ordered(class_list.narrowed(everyone, query), query)
    file = io.BytesIO()
    file.write(codecs.BOM_UTF8)  # without it, Excel garbles accents
    spreadsheet.write_csv(class_list.for_export(found, year), file)
    title = quote(f"{'simulated ' if context.demo else ''}{name.course} {name.year}.csv", safe="")
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{title}"}
    return Response(file.getvalue(), headers=headers, media_type="text/csv")
