"""Signing in and out."""

import re
from typing import Annotated

from fastapi import BackgroundTasks, Form, HTTPException, Request, Response
from pydantic import AfterValidator

from service.access import cookie, people, signing_in
from service.dependencies import Current
from service.pages.links import link
from service.pages.rendering import redirect, render
from service.pages.routing import new_router
from trustcast.errors import InputError
from trustcast.store.auth import launches, sessions, users

router = new_router()


def _on_this_site(address: str) -> str:
    return address if re.fullmatch(r"/\w[\w%./~?&=+*,-]{0,4000}", address, re.ASCII) else "/"


Next = Annotated[str, AfterValidator(_on_this_site)]


@router.get("/sign-in")
def form(request: Request, context: Current, next: Next = "/") -> Response:
    return _form(request, context, next)


@router.post("/sign-in")
def ask_for_link(
    request: Request,
    context: Current,
    later: BackgroundTasks,
    email: Annotated[str, Form()] = "",
    next: Annotated[Next, Form()] = "/",
) -> Response:
    if not context.settings.access.email_links:
        raise HTTPException(403, "Your school has switched off sign-in by e-mail.")
    try:
        email = users.address(email)
    except InputError as error:
        return _form(request, context, next, email, error)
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
        signing_in.start_session(db, request, principal, "by link")
    return redirect(next)


@router.post("/sign-out")
def sign_out(
    request: Request, context: Current, only_launches: Annotated[bool, Form()] = False
) -> Response:
    with context.store.write() as db:
        if only_launches:
            launches.end(db, cookie.launch_secret(request))
            return redirect("/")
        signing_in.end_session(db, request)
    cookie.replace(request, sessions.new_secret())
    return redirect("/sign-in")


def _form(
    request: Request, context: Current, next: str, email: str = "", fault: InputError | None = None
) -> Response:
    return render(
        request,
        "sign_in/form.html",
        400 if fault else 200,
        next=next,
        email=email,
        fault=fault,
        settings=context.settings,
        launches=request.state.launches.values(),
    )
