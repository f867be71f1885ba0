"""The administrator's page: who has access, and to what."""

from typing import Annotated

from fastapi import Depends, Form, HTTPException, Request, Response

from service.access.people import Person
from service.access.roles import Administrator
from service.dependencies import Current
from service.pages.rendering import redirect, render
from service.pages.routing import new_router
from trustcast.errors import InputError
from trustcast.store import overview
from trustcast.store.auth import tokens, users
from trustcast.store.auth.users import Grant, StaffRole, User

router = new_router()
Text = Annotated[str, Form(max_length=512)]


async def _real_administrator(person: Administrator) -> Person:
    """Refuses the demo's administrator: anyone can sign in as that, and added users persist."""
    if person.email is None:
        raise HTTPException(403, "The demo’s administrator cannot change who has access.")
    return person


Changing = Annotated[Person, Depends(_real_administrator)]


@router.get("/people")
def people_page(request: Request, context: Current, person: Administrator) -> Response:
    with context.store.read() as db:
        staff = users.listed(db) if person.email else []
        made = tokens.listed(db) if person.email else []
        empty = {g for user in staff for g in user.grants if not users.reaches_anyone(db, g)}
        courses = overview.courses(db)
    return render(
        request, "manager/people.html", users=staff, tokens=made, courses=courses, empty=empty
    )


@router.post("/people/add")
def add(
    context: Current,
    person: Changing,
    email: Text,
    role: Annotated[StaffRole, Form()],
    name: Text = "",
    course: Text = "",
    year: Text = "",
    group: Text = "",
    every_group: Annotated[bool, Form()] = False,
) -> Response:
    email, groups = users.address(email), [group.strip()] if group.strip() else []
    if email == person.email and role != "administrator":
        raise InputError("You cannot give up your own role. Ask another administrator.")
    grants = users.grants_of(course, year.strip(), groups, every_group)
    with context.store.write() as db:
        users.add(db, User(email, name.strip(), role, grants))
    return redirect("/people")


@router.post("/people/remove")
def remove(
    context: Current,
    person: Changing,
    email: Text,
    course: Text = "",
    year: Text = "",
    group: Text = "",
) -> Response:
    """Take back one group or, where no course is named, remove the user."""
    with context.store.write() as db:
        if course:
            users.take_back(db, email, [Grant(course, year, group)])
        elif email == person.email:
            raise InputError("You cannot remove yourself. Ask another administrator.")
        else:
            users.remove(db, email)
    return redirect("/people")
