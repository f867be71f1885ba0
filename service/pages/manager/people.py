"""The administrator's page: who has access, and to what."""

import json
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Annotated

from fastapi import Depends, Form, HTTPException, Request, Response

from service.access.people import Person
from service.access.recording import Log
from service.access.roles import Administrator
from service.dependencies import Current
from service.forms.submission import Confirmed
from service.pages.links import link
from service.pages.paging import Paged
from service.pages.rendering import redirect, render
from service.pages.routing import new_router
from service.pages.searching import has_words, search_words
from trustcast.errors import InputError
from trustcast.store import overview
from trustcast.store.auth import tokens, users
from trustcast.store.auth.users import Grant, StaffRole, User
from trustcast.store.database import Connection

router = new_router()
PEOPLE_PER_PAGE, OFFERED_COURSES = 50, 50
Text = Annotated[str, Form(max_length=512)]
Role = Annotated[StaffRole, Form()]


async def _real_administrator(person: Administrator) -> Person:
    """Refuses the demo's administrator: anyone can sign in as that, and added users persist."""
    if person.email is None:
        raise HTTPException(403, "The demo’s administrator cannot change who has access.")
    return person


Changing = Annotated[Person, Depends(_real_administrator)]


@dataclass(frozen=True)
class PeopleQuery:
    search: str = ""
    course: str = ""  # narrows the groups that are offered
    page: int = 1

    def link(self, **changes: object) -> str:
        return link("/people", **asdict(self) | changes)


@router.get("/people")
def people_page(
    request: Request,
    context: Current,
    person: Administrator,
    query: Annotated[PeopleQuery, Depends()],
) -> Response:
    wanted, of_course = search_words(query.search), search_words(query.course)
    with context.store.read() as db:
        staff = users.listed(db) if person.email else []
        made = tokens.listed(db) if person.email else []
        found = [user for user in staff if has_words(wanted, *_known_by(user))]
        shown = Paged.of(found, query.page, PEOPLE_PER_PAGE)
        grants = {grant for user in shown.rows for grant in user.grants}
        reaching = users.possible_grants(db, {grant.course for grant in grants})
        courses = [course for course in overview.courses(db) if has_words(of_course, course)]
        if of_course:  # so that a name that is part of many others can be found
            courses.sort(key=len)
        choices = _offered(db, courses[:OFFERED_COURSES])
    offered = groupby(choices.items(), lambda choice: choice[1].course)
    return render(
        request,
        "manager/people.html",
        query=query,
        searchable=len(staff) > PEOPLE_PER_PAGE or len(courses) > OFFERED_COURSES,
        users=shown,
        takers=[user for user in found if user.role != "administrator"],
        tokens=made,
        offered=[(course, list(choices)) for course, choices in offered],
        courses=len(courses),
        empty=grants - reaching,
    )


def _known_by(user: User) -> tuple[str, ...]:
    return user.email, user.name or "", user.role, *(grant.course for grant in user.grants)


@router.post("/people/add")
def add(
    context: Current, _: Changing, log: Log, email: Text, role: Role, name: Text = ""
) -> Response:
    email = users.address(email)
    with context.store.write() as db:
        for user in users.listed(db, email=email):
            if user.role != role:
                raise InputError(
                    f"{email} already has the role “{user.role}”. Change it in the list."
                )
        users.add(db, User(email, name.strip(), role))
        log.role_change(db, email, f"made {role}")
    return redirect("/people")


@router.post("/people/give")
def give_group(
    context: Current, _: Changing, log: Log, email: Text, group: Annotated[str, Form()]
) -> Response:
    with context.store.write() as db:
        named = [course for course in overview.courses(db) if json.dumps(course) in group]
        if (grant := _offered(db, named).get(group)) is None:
            raise InputError("Choose one of the groups in the list.")
        users.give(db, _user(db, email).email, [grant])
        log.grants_given(db, email, grant)
    return redirect("/people")


@router.post("/people/role")
def change_role(
    context: Current, person: Changing, log: Log, email: Text, role: Role, sure: Confirmed
) -> Response:
    if email == person.email:
        raise InputError("You cannot give up your own role. Ask another administrator.")
    with context.store.write() as db:
        users.add(db, _user(db, email)._replace(role=role, grants=()))
        log.role_change(db, email, f"made {role}")
    return redirect("/people")


@router.post("/people/remove")
def remove(
    context: Current,
    person: Changing,
    log: Log,
    sure: Confirmed,
    email: Text,
    course: Text = "",
    year: Text = "",
    group: Text = "",
) -> Response:
    """Take back one group or, where no course is named, remove the user. It may be gone already."""
    if email == person.email and not course:
        raise InputError("You cannot remove yourself. Ask another administrator.")
    with context.store.write() as db:
        for user in users.listed(db, email=email):
            if not course:
                users.remove(db, email)
                log.role_change(db, email, "removed")
            elif (grant := Grant(course, year, group)) in user.grants:
                users.take_back(db, email, [grant])
                log.grants_taken(db, email, grant)
    return redirect("/people")


def _offered(db: Connection, courses: list[str]) -> dict[str, Grant]:
    """What can be given, by its value in the form."""
    grants = {*map(Grant, courses), *users.possible_grants(db, courses)}
    return {json.dumps(grant): grant for grant in sorted(grants)}


def _user(db: Connection, email: str) -> User:
    for user in users.listed(db, email=email):
        return user
    raise InputError(f"{email} no longer has access. Add them again first.")
