"""Recording how a call went, undoing that, and taking a call over."""

from datetime import date
from typing import Annotated, Literal

from fastapi import Depends, Form, HTTPException, Response

from service.access.people import Person
from service.access.recording import Log
from service.access.roles import AnyStaff, PathLearner, PathYear, require
from service.calls import recording
from service.calls.viewer import Viewer
from service.dependencies import Current
from service.forms.submission import Confirmed
from service.pages.links import advisee_link, call_anchor, link, year_link
from service.pages.rendering import redirect
from service.pages.routing import new_router
from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.store import notes, roster
from trustcast.store.calls import entries
from trustcast.store.database import Connection
from trustcast.store.roster import Enrolment

router = new_router()
PATH = "/courses/{course}/{year}/learners/{learner}/calls"
Origin = Annotated[Literal["own", "course", "advisee"], Form()]  # the page that the form is on
PageNumber = Annotated[int, Form(ge=1)]


async def _way_back(
    name: PathYear,
    learner: PathLearner,
    origin: Origin = "own",
    page: PageNumber = 1,
    gone_page: PageNumber = 1,
) -> str:
    if origin == "advisee":
        return advisee_link(learner) + "#contacts"
    pages = {key: n for key, n in {"page": page, "gone_page": gone_page}.items() if n > 1}
    address = link("/calls", **pages) if origin == "own" else year_link(name, "calls", **pages)
    return f"{address}#{call_anchor(learner)}"


WayBack = Annotated[str, Depends(_way_back)]


@router.post(PATH)
def record(
    context: Current,
    person: AnyStaff,
    name: PathYear,
    learner: PathLearner,
    log: Log,
    back: WayBack,
    kind: Annotated[notes.Kind, Form()],
    text: Annotated[str, Form()] = "",
    follow_up: Annotated[date | None, Form()] = None,
    origin: Origin = "own",
) -> Response:
    with context.store.write() as db:
        viewer, who = _callable(db, person, name, learner)
        require(origin != "advisee" or viewer.advises(learner))
        by_adviser = origin == "advisee" or not viewer.teaches(who)
        if not recording.is_repeat(db, person, who, kind, text, follow_up):
            recording.record(db, person, who, kind, text, follow_up, by_adviser=by_adviser)
            log.change(db, "contact recorded", name, [learner])
    return redirect(back)


@router.post(PATH + "/undo")
def undo(
    context: Current,
    person: AnyStaff,
    name: PathYear,
    learner: PathLearner,
    log: Log,
    back: WayBack,
    note: Annotated[int, Form(ge=1, lt=2**63)],
    sure: Confirmed,
) -> Response:
    with context.store.write() as db:
        viewer, _ = _callable(db, person, name, learner)
        for each in notes.in_every_course(db, learner):
            if each.id == note:
                require(viewer.wrote(each))
                notes.remove(db, note)
                log.erase(db, "contact undone", each.year, [learner])
    return redirect(back)


@router.post(PATH + "/take")
def take(
    context: Current,
    person: AnyStaff,
    name: PathYear,
    learner: PathLearner,
    log: Log,
    back: WayBack,
    over: Annotated[bool, Form()] = False,
) -> Response:
    """`over` is sent by a page that showed the call as someone else's."""
    with context.store.write() as db:
        _callable(db, person, name, learner)
        for entry in entries.current(db, name, learner=learner):
            free = over or entry.caller in (None, person.signature)
            if not (free and entries.take(db, entry, person.signature)):
                raise InputError("Someone else has just taken this call, so leave it to them.")
            log.change(db, "call taken", name, [learner])
    return redirect(back)


def _callable(
    db: Connection, person: Person, name: YearId, learner: str
) -> tuple[Viewer, Enrolment]:
    """Someone else's learner gets the same answer as one who does not exist."""
    viewer, who = Viewer.of(db, person), roster.find(db, name, learner)
    if who is None or not viewer.may_call(who):
        raise HTTPException(404, "There is no such learner among yours. They may have left.")
    return viewer, who
