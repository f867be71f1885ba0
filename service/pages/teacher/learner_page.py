"""A teacher's page of one learner, and the notes on it."""

from datetime import date
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Form, HTTPException, Request, Response

from service.access.people import Person
from service.access.recording import Log
from service.access.roles import PathLearner, PathYear, Teacher, require
from service.calls import recording
from service.calls.viewer import Viewer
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
from trustcast.store.calls import contacts, entries
from trustcast.store.database import Connection
from trustcast.store.roster import Enrolment

router = new_router()
PATH = "/courses/{course}/{year}/learners/{learner}"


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
        shown["risks"] = learner_risks.describe(db, year, learner, shown["case"], shown["facts"])
        written = notes.about(db, name, learner)
        shown |= _about_calls(db, person, enrolment)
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
        follow_up_range=recording.follow_up_range,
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
    follow_up: Annotated[date | None, Form()] = None,
    view: Annotated[str, Form()] = "",
) -> Response:
    with context.store.write() as db:
        recording.record(db, person, _taught(db, person, name, learner), kind, text, follow_up)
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


def _about_calls(db: Connection, person: Person, who: Enrolment) -> dict[str, bool]:
    viewer, made = Viewer.of(db, person), contacts.of_learners(db, [who.learner])[who.learner]
    listed = [entry for entry in entries.current(db, learner=who.learner) if not entry.outcome]
    return {
        "advised": viewer.advises(who.learner),
        "in_touch": viewer.someone_else_was_in_touch(made, who),
        "call_is_due": any(entry.caller not in (None, person.signature) for entry in listed),
    }


def _taught(db: Connection, person: Person, name: YearId, learner: str) -> Enrolment:
    """Another teacher's learner gets the same answer as one who does not exist."""
    enrolment = roster.find(db, name, learner)
    if enrolment is None or enrolment.withdrawn or not person.teaches_group(name, enrolment.group):
        raise HTTPException(404, "There is no such learner in your groups. They may have left.")
    return enrolment
