"""The pages and files of the lists of calls, and the forms that set their length."""

from typing import Annotated

from fastapi import Form, Query, Request, Response

from jobs import calls
from service.access.people import Person
from service.access.recording import Log
from service.access.roles import AnyStaff, PathYear, Staff, Teacher, require
from service.calls import rows
from service.context import Context
from service.dependencies import Current
from service.pages.calls.call_list import CallList, Pages, record_view
from service.pages.downloads import csv_download
from service.pages.links import year_link
from service.pages.rendering import redirect, render
from service.pages.routing import new_router
from service.pages.year_status import year_status
from trustcast.calls import capacity
from trustcast.events.batch import YearId
from trustcast.store.auth import users
from trustcast.store.calls import capacities
from trustcast.store.database import Connection

router = new_router()
FromAddress = Annotated[Pages, Query()]
Calls = Annotated[int | None, Form(alias="calls")]  # left empty for the default


@router.get("/calls")
def own_page(
    request: Request, context: Current, person: AnyStaff, log: Log, pages: FromAddress
) -> Response:
    return own_calls(request, context, person, log, pages)


def own_calls(
    request: Request, context: Context, person: Person, log: Log, pages: Pages, **more: object
) -> Response:
    """The first page of a teacher or an adviser, which adds their courses as `more`."""
    with context.store.read() as db:
        values = CallList.read(db, person).values(db, context, pages)
        values["sets_capacity"] = _is_stored(db, person)
        values["capacity"] = capacities.read(db).of_tutors.get(person.signature)
    record_view(log, values)
    return render(request, "calls/own.html", **values, **more, default=capacity.TUTOR_DEFAULT)


@router.get("/calls.csv")
def own_file(context: Current, person: AnyStaff, log: Log) -> Response:
    return _file(context, person, None, log)


@router.post("/calls/capacity")
def set_own_capacity(context: Current, person: AnyStaff, number: Calls = None) -> Response:
    with context.store.write() as db:
        require(_is_stored(db, person))
        capacities.set_for_tutor(db, person.signature, number)
    calls.refresh(context.store)
    return redirect("/calls")


@router.get("/courses/{course}/{year}/calls")
def course_page(
    request: Request, context: Current, person: Staff, name: PathYear, log: Log, pages: FromAddress
) -> Response:
    with context.store.read() as db:
        year = year_status(db, context, name)
        if not year.summary.has_course:
            return redirect(year_link(name))
        values = CallList.read(db, person, name).values(db, context, pages)
        values["capacity"] = capacities.read(db).of_courses.get(name.course)
    record_view(log, values)
    return render(
        request,
        "calls/course.html",
        **values,
        year=year,
        sets_capacity=_leads(person, name),
        tutor_default=capacity.TUTOR_DEFAULT,
    )


@router.get("/courses/{course}/{year}/calls.csv")
def course_file(context: Current, person: Teacher, name: PathYear, log: Log) -> Response:
    return _file(context, person, name, log)


@router.post("/courses/{course}/{year}/calls/capacity")
def set_course_capacity(
    context: Current, person: Staff, name: PathYear, number: Calls = None
) -> Response:
    require(_leads(person, name))
    with context.store.write() as db:
        year_status(db, context, name)
        capacities.set_for_course(db, name.course, number)
    calls.refresh(context.store)
    return redirect(year_link(name, "calls"))


def _leads(person: Person, name: YearId) -> bool:
    return person.manages or person.visible_groups(name) is None


def _is_stored(db: Connection, person: Person) -> bool:
    """Calls are shared among stored users, by their grants and their advisees."""
    stored = users.listed(db, email=person.email) if person.email else []
    whole = any(set(user.grants) == set(person.grants) for user in stored)
    return whole and bool(person.grants or person.advises)


def _file(context: Context, person: Person, name: YearId | None, log: Log) -> Response:
    with context.store.read() as db:
        found = CallList.read(db, person, name)
        table = rows.table(rows.with_facts(db, found.entries, found.viewer), found.callers)
    log.record_by_year("download", "list of calls", rows.by_year(x.who for x in found.entries))
    return csv_download(context, table.round(3), " ".join(["calls", *(name or ())]))
