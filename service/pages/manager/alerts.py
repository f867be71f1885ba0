"""Every alert that fires, and the forms that acknowledge and mute them."""

from collections.abc import Sequence
from datetime import date
from typing import Annotated

from fastapi import Form, Request, Response

from service import answering
from service.access.recording import Log
from service.access.roles import Manager
from service.dependencies import Current
from service.forms.submission import Confirmed
from service.pages import alert_cards, comment_log
from service.pages.links import year_link
from service.pages.rendering import redirect, render
from service.pages.routing import new_router
from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.results.notices import AlertId
from trustcast.store.alerting import acknowledgements, firing
from trustcast.store.database import Connection
from trustcast.store.privacy import mentions
from trustcast.store.programs import results as programs

router = new_router()
PATH = mentions.FORMS
Handles = Annotated[list[str] | None, Form(alias="alert")]


@router.get(PATH)
def alerts_page(request: Request, context: Current, _: Manager, log: Log) -> Response:
    with context.store.read() as db:
        announced = [name for name, state in programs.states(db).items() if state.announced]
        cards = alert_cards.cards(firing.everywhere(db), acknowledgements.standing(db), announced)
    comment_log.record_view(log, cards)
    return render(request, "manager/alerts.html", alerts=alert_cards.page_values(cards))


@router.post(PATH + "/acknowledge")
def acknowledge(
    context: Current,
    person: Manager,
    log: Log,
    handles: Handles = None,
    comment: Annotated[str, Form()] = "",
    until: Annotated[date | None, Form()] = None,
    mute: Annotated[bool, Form()] = False,
    course: str = "",
    year: str = "",
) -> Response:
    """A day mutes whichever button sent the form. `course` and `year` are those of its page."""
    if mute and not until:
        raise InputError("Choose the day until which the alert is muted.")
    with context.store.read() as db:
        alerts = _chosen(db, handles, YearId(course, year))
    answering.acknowledge(context.store, log, alerts, person.signature, comment, until)
    return _back(YearId(course, year))


@router.post(PATH + "/withdraw")
def withdraw(
    context: Current,
    _: Manager,
    log: Log,
    sure: Confirmed,
    handles: Handles = None,
    course: str = "",
    year: str = "",
) -> Response:
    with context.store.write() as db:
        answering.withdraw(db, log, _chosen(db, handles, YearId(course, year)))
    return _back(YearId(course, year))


def _chosen(db: Connection, handles: Sequence[str] | None, page: YearId) -> set[AlertId]:
    if not handles:
        raise InputError("Tick at least one course.")
    notices = firing.of_year(db, page) if page.course else firing.everywhere(db)
    groups = alert_cards.by_handle(alert_cards.cards(notices, acknowledgements.standing(db)))
    if not groups.keys() >= set(handles):
        raise InputError("These alerts have changed since the page was opened. Look at them again.")
    return {notice.id for each in handles for notice in groups[each].notices}


def _back(page: YearId) -> Response:
    return redirect(year_link(page) + "#answers" if page.course else PATH)
