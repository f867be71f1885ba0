"""Signing in to the demo with one click."""

from typing import Annotated

from fastapi import Form, HTTPException, Request, Response

from service.access import signing_in
from service.access.people import Role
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
        signing_in.start_session(db, request, principal, "to the demo")
    return redirect("/")
