"""A learner's way through a study: consent, one screen at a time, stopping, and leaving."""

import time
from random import SystemRandom
from typing import Annotated, Literal

from fastapi import Depends, Form, HTTPException, Request, Response
from markupsafe import Markup
from starlette.datastructures import FormData

from service import explanations
from service.access.recording import Log
from service.access.roles import Consenting, Enrolled
from service.dependencies import Current
from service.forms.submission import Confirmed
from service.pages.links import year_link
from service.pages.rendering import redirect, render, templates
from service.pages.routing import new_router
from service.pages.year_status import YearStatus, year_status
from service.study.dependencies import PathStudy, still_open
from trustcast.alerts import firing
from trustcast.errors import InputError
from trustcast.store import study as stored
from trustcast.store.database import Connection
from trustcast.store.forms import drafts
from trustcast.store.privacy import consent
from trustcast.store.roster import Enrolment
from trustcast.store.runs import results
from trustcast.study import order
from trustcast.study.questionnaires import USABILITY
from trustcast.study.records import Participant, ScreenAnswers, Study

router = new_router()
PATH = "/courses/{course}/{year}/me/study/{number}"
_SCREENS = {*explanations.ALL, USABILITY}  # an upgrade may take an explanation away mid-study


def address(study: Study, page: str = "", **query: object) -> str:
    return year_link(study.name, f"me/study/{study.id}/{page}", **query)


def invitation(db: Connection, year: YearStatus, own: Enrolment) -> Markup:
    """A card for the study that they can join, and for each that holds their answers."""
    cards = []
    for study in stored.listed(db, year.name):
        person = stored.participant(db, study, own.learner)
        if person or _newcomer(db, year, own, study):
            cards.append((study, address(study), person, person and _remaining(db, study, person)))
    return Markup(
        templates.get_template("study/templates/invitation.html").render(cards=cards).strip()
    )


@router.get(PATH)
def overview(
    request: Request,
    context: Current,
    own: Enrolled,
    study: PathStudy,
    log: Log,
    gone: bool = False,
) -> Response:
    with context.store.read() as db:
        person = stored.participant(db, study, own.learner)
        remaining = person and _remaining(db, study, person)
        year = year_status(db, context, own.year)
        invited = not person and not gone and _newcomer(db, year, own, study)
        consenting = consent.given(db, own.year, own.learner)
    if not (person or gone or study.closed_at or consenting):
        return redirect(year_link(own.year, "me"))
    log.view("own part in a study", own.year, [own.learner])
    page = "consent" if invited else "progress"
    return render(
        request,
        f"study/templates/{page}.html",
        study=study,
        here=address(study),
        joined=person,
        left=remaining,
        gone=gone,
        consenting=consenting,
    )


@router.post(PATH + "/join")
def join(
    context: Current,
    own: Consenting,
    study: PathStudy,
    log: Log,
    agree: Annotated[Literal["yes"], Form()],
) -> Response:
    with context.store.read() as db:
        person = _newcomer(db, year_status(db, context, own.year), own, study)
    if person is None:
        return redirect(address(study))
    with context.store.write() as db:
        still_open(db, study)
        stored.join(db, study, person)
        log.change(db, "study joined", own.year, [own.learner])
    return redirect(address(study, "screen"))


@router.get(PATH + "/screen")
def screen(
    request: Request,
    context: Current,
    own: Consenting,
    study: PathStudy,
    log: Log,
    blanks: bool = False,
) -> Response:
    with context.store.read() as db:
        person = stored.participant(db, study, own.learner)
        if study.closed_at or not person or not (remaining := _remaining(db, study, person)):
            return redirect(address(study))
        key = remaining[0]
        doubtful = firing(each for each in results.alerts(db, own.year) if each.week <= person.week)
        case = (
            None if key == USABILITY else explanations.load(db, own.year, own.learner, person.week)
        )
        if case is None and key != USABILITY:
            raise HTTPException(410, "The prediction that this study showed you is no longer kept.")
        explanation = explanations.ALL.get(key)
        drawn = explanation.render(case) if explanation and case else None
    log.view("screen of a study", own.year, [own.learner])
    asked = study.wording.asked_on(key)
    draft = person.draft or ScreenAnswers(key, 0, ())
    return render(
        request,
        "study/templates/screen.html",
        study=study,
        here=address(study),
        screen=key,
        step=person.screens.index(key) + 1,
        steps=len(person.screens),
        case=case,
        doubtful=doubtful,
        explanation=explanation,
        drawn=drawn,
        asked=asked,
        given=dict(zip(study.wording.columns(*asked), draft.given, strict=False)),
        blanks=draft.given.count(None) if blanks else 0,
        since=time.time() - draft.seconds,  # a length of time, which TRUSTCAST_NOW must not freeze
    )


async def _form(request: Request) -> FormData:
    return await request.form()


@router.post(PATH + "/screen")
def answer(
    context: Current,
    own: Consenting,
    study: PathStudy,
    log: Log,
    form: Annotated[FormData, Depends(_form)],
    screen: Annotated[str, Form()],
    since: Annotated[float, Form(ge=0, allow_inf_nan=False)],
    then: Annotated[Literal["next", "skip", "stop"], Form()] = "next",
) -> Response:
    submitted = ScreenAnswers(screen, max(time.time() - since, 0), _given(form, study, screen))
    with context.store.write() as db:
        still_open(db, study)
        person = stored.participant(db, study, own.learner, lock=True)
        remaining = _remaining(db, study, person) if person else []
        if not person or screen not in person.screens or screen in remaining[1:]:
            raise InputError("These answers are not for the screen that you have reached.")
        # A page left open on another device has blanks where answers were saved since.
        for earlier in filter(None, [person.draft, *reversed(stored.sent(db, study, own.learner))]):
            submitted = submitted.over(earlier)
        unfinished = then == "stop" or (then == "next" and None in submitted.given)
        if not unfinished:
            stored.send(db, study, person, submitted)
        elif screen in remaining:
            stored.keep_draft(db, study, own.learner, submitted)
        log.change(db, "answers to a study", own.year, [own.learner])
    blanks = (unfinished and screen in remaining) or None
    return redirect(address(study) if then == "stop" else address(study, "screen", blanks=blanks))


@router.post(PATH + "/leave")
def leave(context: Current, own: Enrolled, study: PathStudy, log: Log, sure: Confirmed) -> Response:
    with context.store.write() as db:
        stored.leave(db, study, own.learner)
        drafts.delete_under(db, address(study) + "/", learner=own.learner)
        log.erase(db, "study left", own.year, [own.learner])
    return redirect(address(study, gone="yes"))


def _newcomer(db: Connection, year: YearStatus, own: Enrolment, study: Study) -> Participant | None:
    """The participant that they would become, if they can join."""
    if (
        study.closed_at
        or year.over
        or own.withdrawn
        or not consent.given(db, own.year, own.learner)
    ):
        return None
    case = explanations.load(db, own.year, own.learner)
    offered = explanations.offered(case) if case else []
    blocks = {each.key: each.block for each in offered if each.key in study.explanations}
    if case is None or len(blocks) < 2:
        return None
    screens = tuple(order.screens(blocks, SystemRandom()))
    return Participant(own.learner, screens, case.week, own.group, case.predicted, case.trust)


def _remaining(db: Connection, study: Study, person: Participant) -> list[str]:
    """The screens that they have yet to send, in their order."""
    sent = {each.screen for each in stored.sent(db, study, person.learner)}
    return [key for key in person.screens if key not in sent and key in _SCREENS]


def _given(form: FormData, study: Study, screen: str) -> tuple[int | None, ...]:
    given = []
    for name, questionnaire in study.wording.asked_on(screen).items():
        choices = {str(n): n for n in range(1, questionnaire.points + 1)}
        for column in study.wording.columns(name):
            if (answer := str(form.get(column, ""))) and answer not in choices:
                raise InputError(f"{column}: the answer must be from 1 to {questionnaire.points}.")
            given.append(choices.get(answer))
    return tuple(given)
