"""The class page, its export, and the page of one of its learners."""

import codecs
import io
import math
from typing import Annotated, Any
from urllib.parse import quote, unquote

import pandas as pd
import sqlalchemy as sa
from fastapi import Depends, Form, HTTPException, Query, Request, Response

from service.access.people import Person
from service.access.roles import Teacher, Year, require
from service.dependencies import Current
from service.pages import class_list, one_learner
from service.pages.class_list import PAGE, Choice
from service.pages.links import learner_link, year_link
from service.pages.rendering import redirect, render
from service.pages.routing import new_router
from service.pages.standing import standing
from service.presentation import spreadsheet
from trustcast.events.batch import YearId
from trustcast.features import LABELS, in_words
from trustcast.store import notes
from trustcast.store.tables import roster

router = new_router()
Chosen = Annotated[Choice, Query()]
ONE = "/courses/{course}/{year}/learners/{learner}"


async def _learner(learner: str) -> str:
    return unquote(learner)


Learner = Annotated[str, Depends(_learner)]


@router.get("/courses/{course}/{year}/learners")
def class_page(
    request: Request, context: Current, person: Teacher, name: Year, choice: Chosen
) -> Response:
    with context.store.read() as db:
        year = standing(db, context, name)
        if not year.row.details:
            return redirect(year_link(name))
        everyone = class_list.read(db, person, year)
    narrowed = class_list.narrowed(everyone, choice)
    found = class_list.ordered(narrowed, choice)
    pages = max(math.ceil(len(found) / PAGE), 1)
    first = (min(choice.page, pages) - 1) * PAGE
    return render(
        request,
        "class.html",
        year=year,
        choice=choice.model_copy(update={"page": first // PAGE + 1}),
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
def export(context: Current, person: Teacher, name: Year, choice: Chosen) -> Response:
    with context.store.read() as db:
        year = standing(db, context, name)
        if not year.row.details:
            return redirect(year_link(name))
        everyone = class_list.read(db, person, year)
    found = class_list.ordered(class_list.narrowed(everyone, choice), choice)
    file = io.BytesIO()
    file.write(codecs.BOM_UTF8)  # without it, Excel garbles accents
    spreadsheet.write_csv(class_list.for_export(found, year), file)
    title = quote(f"{'simulated ' if context.demo else ''}{name.course} {name.year}.csv", safe="")
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{title}"}
    return Response(file.getvalue(), headers=headers, media_type="text/csv")


@router.get(ONE)
def learner_page(
    request: Request,
    context: Current,
    person: Teacher,
    name: Year,
    learner: Learner,
    explanation: str | None = None,
) -> Response:
    with context.store.read() as db:
        listed, year = _theirs(db, person, name, learner), standing(db, context, name)
        shown = one_learner.describe(db, year, learner, explanation, own=False)
        written = notes.about(db, name, learner)
    return render(
        request, "learner.html", **shown, learner=listed, notes=written, longest=notes.LONGEST
    )


@router.post(ONE + "/notes")
def add_note(
    context: Current,
    person: Teacher,
    name: Year,
    learner: Learner,
    kind: Annotated[notes.Kind, Form()],
    text: Annotated[str, Form()] = "",
) -> Response:
    with context.store.write() as db:
        _theirs(db, person, name, learner)
        notes.add(db, name, learner, person.signature, kind, text)
    return redirect(learner_link(name, learner) + "#notes")


@router.post(ONE + "/notes/remove")
def remove_note(
    context: Current,
    person: Teacher,
    name: Year,
    learner: Learner,
    note: Annotated[int, Form(ge=1, lt=2**63)],
) -> Response:
    with context.store.write() as db:
        _theirs(db, person, name, learner)
        require(notes.remove(db, name, learner, person.signature, note))
    return redirect(learner_link(name, learner) + "#notes")


def _theirs(db: sa.Connection, person: Person, name: YearId, learner: str) -> sa.Row[Any]:
    """Another teacher's learner gets the same answer as one who does not exist."""
    own = sa.select(roster).where(person.taught(name)).filter_by(learner=learner, withdrawn=False)
    if (row := db.execute(own).first()) is None:
        raise HTTPException(404, "There is no such learner in your groups. They may have left.")
    return row
