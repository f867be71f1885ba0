"""Signing in and out."""

import re
from typing import Annotated

from fastapi import BackgroundTasks, Form, Request, Response
from pydantic import AfterValidator

from service.access import cookie, people, signing_in
from service.access.recording import record_sign_in
from service.dependencies import Current
from service.pages.links import link
from service.pages.rendering import redirect, render
from service.pages.routing import new_router
from trustcast.errors import InputError
from trustcast.store.auth import sessions, users

router = new_router()


def _on_this_site(address: str) -> str:
    return address if re.fullmatch(r"/\w[\w%./~?&=+*,-]{0,4000}", address, re.ASCII) else "/"


Next = Annotated[str, AfterValidator(_on_this_site)]


@router.get("/sign-in")
def form(request: Request, context: Current, next: Next = "/") -> Response:
    return render(
        request, "sign_in/form.html", next=next, email="", fault=None, mails=_mails(context)
    )


@router.post("/sign-in")
def ask_for_link(
    request: Request,
    context: Current,
    later: BackgroundTasks,
    email: Annotated[str, Form()] = "",
    next: Annotated[Next, Form()] = "/",
) -> Response:
    try:
        email = users.address(email)
    except InputError as error:
        return render(
            request,
            "sign_in/form.html",
            400,
            next=next,
            email=email,
            fault=error,
            mails=_mails(context),
        )
    # After the response, whose timing would otherwise show whether the address is known.
    client = request.client.host if request.client else ""
    later.add_task(signing_in.send_link, context, email, client, next)
    return redirect(link("/sign-in/sent", next=None if next == "/" else next))


@router.get("/sign-in/sent")
def sent(request: Request, context: Current, next: Next = "/") -> Response:
    return render(request, "sign_in/sent.html", limits=context.settings.access, next=next)


@router.get("/sign-in/link")
def open_link(request: Request, context: Current, secret: str = "", next: Next = "/") -> Response:
    """Only shows a button: mail scanners open links, and must not use them up."""
    with context.store.read() as db:
        principal = sessions.find(db, "link", secret)
        holder = principal and people.identify(db, context, principal)
    status = 200 if holder else 410
    return render(request, "sign_in/link.html", status, holder=holder, secret=secret, next=next)


@router.post("/sign-in/link")
def use_link(
    request: Request,
    context: Current,
    secret: Annotated[str, Form()] = "",
    next: Annotated[Next, Form()] = "/",
) -> Response:
    with context.store.write() as db:
        principal = sessions.use_up(db, "link", secret)
        if principal is None:
            return redirect(link("/sign-in/link", next=next))
        if person := people.identify(db, context, principal):
            record_sign_in(db, context, person, "by link")
        cookie.replace(
            request, signing_in.new_session(db, context, principal, cookie.secret(request))
        )
    return redirect(next)


@router.post("/sign-out")
def sign_out(request: Request, context: Current) -> Response:
    with context.store.write() as db:
        sessions.use_up(db, "session", cookie.secret(request))
    cookie.replace(request, sessions.new_secret())
    return redirect("/sign-in")


def _mails(context: Current) -> bool:
    return context.settings.smtp.host is not None
