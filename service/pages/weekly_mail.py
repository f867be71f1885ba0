"""Stopping the tutors' weekly e-mail, and starting it again."""

from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Query, Request, Response

from jobs.notifications.weekly_mail import PATH, STOP_PATH
from service.access.roles import AnyStaff
from service.dependencies import Current
from service.pages.rendering import redirect, render
from service.pages.routing import HEADERS, new_router
from trustcast.store import weekly_mails

router = APIRouter()  # a mail program posts with no cookie, and to no form of ours
_pages = new_router()
Token = Annotated[str, Query(pattern=r"^[\w-]{1,64}$")]
_UNKNOWN = "This link is not known. Sign in to stop the e-mail, at the foot of your calls."


@_pages.get(PATH)
def own_page(request: Request, context: Current, person: AnyStaff) -> Response:
    with context.store.read() as db:
        stopped = weekly_mails.is_stopped(db, person.signature)
    offered = context.settings.weekly_email
    return render(request, "weekly_mail/own.html", stopped=stopped, offered=offered)


@_pages.post(PATH)
def choose(context: Current, person: AnyStaff, wanted: Annotated[bool, Form()]) -> Response:
    with context.store.write() as db:
        (weekly_mails.start if wanted else weekly_mails.stop)(db, person.signature)
    return redirect(PATH)


@_pages.get(STOP_PATH)
def stop_page(request: Request, context: Current, token: Token) -> Response:
    """It only asks, since a mail scanner opens every link."""
    with context.store.read() as db:
        stopped = weekly_mails.is_stopped_by_token(db, token)
    if stopped is None:
        raise HTTPException(404, _UNKNOWN)
    return render(request, "weekly_mail/stop.html", stopped=stopped, token=token)


@router.post(STOP_PATH)
def stop_by_link(request: Request, context: Current, token: Token) -> Response:
    """RFC 8058's one click, which must not redirect."""
    with context.store.write() as db:
        if not weekly_mails.stop_by_token(db, token):
            raise HTTPException(404, _UNKNOWN)
    page = render(request, "weekly_mail/stop.html", stopped=True)
    page.headers.update(HEADERS)
    return page


router.include_router(_pages)
