"""A teacher's page of one learner, and the notes on it."""

from typing import Annotated
from urllib.parse import parse_qsl, unquote

from fastapi import Depends, Form, HTTPException, Request, Response

from service.access.people import Person
from service.access.recording import Log
from service.access.roles import PathYear, Teacher, require
from service.dependencies import Current
from service.forms.submission import Confirmed
from service.pages import learner_details
from service.pages.links import learner_link, link, year_link
from service.pages.rendering import redirect, render
from service.pages.routing import new_router
from service.pages.teacher import learner_risks
from service.pages.year_status import year_status
from trustcast.events.batch import YearId
from trustcast.store import notes, roster
from trustcast.store.database import Connection
from trustcast.store.roster import Enrolment

router = new_router()
PATH = "/courses/{course}/{year}/learners/{learner}"


async def _learner(learner: str) -> str:
    return unquote(learner)


PathLearner = Annotated[str, Depends(_learner)]


@router.get(PATH)
def learner_page(
    request: Request,
    context: Current,
    person: Teacher,
    name: PathYear,
    learner: PathLearner,
    log: Log,
    explanation: str | None = None,
    view: str = "",
) -> Response:
    """`view` is the query of the list that led here."""
    with context.store.read() as db:
        enrolment, year = _taught(db, person, name, learner), year_status(db, context, name)
        shown = learner_details.describe(db, year, learner, explanation, own=False, view=view)
        shown["risks"] = learner_risks.describe(year, shown["case"])
        written = notes.about(db, name, learner)
    log.view("learner’s page", name, [learner])
    return render(
        request,
        "teacher/learner.html",
        **shown,
        learner=enrolment,
        notes=written,
        view=view,
        list_link=link(year_link(name, "learners"), **dict(parse_qsl(view))),
        longest=notes.LONGEST,
    )


@router.post(PATH + "/notes")
def add_note(
    context: Current,
    person: Teacher,
    name: PathYear,
    learner: PathLearner,
    log: Log,
    kind: Annotated[notes.Kind, Form()],
    text: Annotated[str, Form()] = "",
    view: Annotated[str, Form()] = "",
) -> Response:
    with context.store.write() as db:
        _taught(db, person, name, learner)
        notes.add(db, name, learner, person.signature, kind, text)
        log.change(db, "note added", name, [learner])
    return redirect(learner_link(name, learner, view=view) + "#notes")


@router.post(PATH + "/notes/remove")
def remove_note(
    context: Current,
    person: Teacher,
    name: PathYear,
    learner: PathLearner,
    log: Log,
    note: Annotated[int, Form(ge=1, lt=2**63)],
    sure: Confirmed,
    view: Annotated[str, Form()] = "",
) -> Response:
    with context.store.write() as db:
        _taught(db, person, name, learner)
        for each in notes.about(db, name, learner):
            if each.id == note:
                require(each.author == person.signature)
                notes.remove(db, note)
                log.erase(db, "note removed", name, [learner])
    return redirect(learner_link(name, learner, view=view) + "#notes")


def _taught(db: Connection, person: Person, name: YearId, learner: str) -> Enrolment:
    """Another teacher's learner gets the same answer as one who does not exist."""
    enrolment = roster.find(db, name, learner)
    if enrolment is None or enrolment.withdrawn or not person.teaches_group(name, enrolment.group):
        raise HTTPException(404, "There is no such learner in your groups. They may have left.")
    return enrolment
