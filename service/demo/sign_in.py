"""Signing in to the demo with one click."""

from typing import Annotated

from fastapi import Form, HTTPException, Request, Response

from service.access import cookie, signing_in
from service.access.people import Role
from service.access.recording import record_sign_in
from service.demo import people
from service.dependencies import Current
from service.pages.rendering import redirect
from service.pages.routing import new_router
from trustcast.store.auth.sessions import Principal

router = new_router()


@router.post("/sign-in/demo")
def one_click(request: Request, context: Current, role: Annotated[Role, Form()]) -> Response:
    if not context.demo:
        raise HTTPException(404)
    with context.store.write() as db:
        enrolment = people.learner(db) if role == "learner" else None
        principal = Principal(learner=enrolment.learner if enrolment else None, demo_role=role)
        secret = signing_in.new_session(db, context, principal, cookie.secret(request))
        if person := people.identify(db, context, principal):
            record_sign_in(db, context, person, "to the demo")
    cookie.replace(request, secret)
    return redirect("/")
