"""The first page that each role sees, and the page on the method."""

from fastapi import Request, Response

from service.access.recording import Log
from service.access.roles import SignedIn
from service.dependencies import Current
from service.pages.calls.call_list import Pages
from service.pages.calls.lists import own_calls
from service.pages.links import year_link
from service.pages.manager.overview import Asked, overview_page
from service.pages.rendering import redirect, render
from service.pages.routing import new_router
from service.pages.year_status import YearStatus, worst_first, year_statuses
from trustcast.store import overview

router = new_router()


@router.get("/")
def home(request: Request, context: Current, person: SignedIn, log: Log, query: Asked) -> Response:
    own = {enrolment.year for enrolment in person.enrolments}
    courses = {grant.course for grant in person.grants} | {name.course for name in own}
    which = overview.Selection(courses=courses)
    with context.store.read() as db:
        years = year_statuses(db, context, which) if courses else []
        shares = overview.live_shares(db, which) if courses else {}
    attended = [year for year in years if year.name in own and _was_live(year)]
    if person.manages:
        return overview_page(request, context, query, attended)
    if person.role == "learner" and len(attended) == 1:
        return redirect(year_link(attended[0].name, "me"))
    years = [year for year in years if person.teaches(year.name)]
    values = {
        "current": worst_first([year for year in years if not year.over], shares),
        "finished": [year for year in years if year.over],
        "attended": attended,
    }
    if person.role in ("teacher", "adviser"):
        return own_calls(request, context, person, log, Pages(), **values)
    return render(request, "own_courses.html", **values)


def _was_live(year: YearStatus) -> bool:
    return not year.over or bool(year.run and year.run.origin == "service")


@router.get("/method")
def method(request: Request) -> Response:
    return render(request, "method.html")
