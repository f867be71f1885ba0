"""A learner's own page, and their consent to it."""

from typing import Annotated, Literal

from fastapi import Form, Request, Response

from service.access.recording import Log
from service.access.roles import Enrolled
from service.dependencies import Current
from service.explanations import Case
from service.pages import learner_details, past_results
from service.pages.links import year_link
from service.pages.rendering import redirect, render
from service.pages.routing import new_router
from service.pages.year_status import year_status
from service.study.learner_pages import invitation
from trustcast.store.privacy import consent

router = new_router()
_SURE_ENOUGH = 0.6


@router.get("/courses/{course}/{year}/me")
def own_page(
    request: Request, context: Current, own: Enrolled, log: Log, explanation: str | None = None
) -> Response:
    log.view("own page", own.year, [own.learner])
    with context.store.read() as db:
        year = year_status(db, context, own.year)
        study = invitation(db, year, own)
        if not consent.given(db, own.year, own.learner):
            return render(request, "learner/consent.html", year=year, study=study)
        shown = learner_details.describe(db, year, own.learner, explanation, own=True)
        past = past_results.of_course(db, own.year)
    unsure = shown["case"] and _unsure(shown["case"])
    return render(
        request,
        "learner/me.html",
        **shown,
        unsure=unsure,
        left=own.withdrawn,
        past=past,
        study=study,
    )


def _unsure(case: Case) -> bool:
    """Whether its trust is low, its grade is in another class, or its range spans every class."""
    class_of, classes = case.grading.class_of, case.grading.classes
    ends = class_of(case.said["grade_high"]), class_of(case.said["grade_low"])
    return (
        case.trust < _SURE_ENOUGH
        or class_of(case.grade) != case.predicted
        or ends == (classes[0], classes[-1])
    )


@router.post("/courses/{course}/{year}/me/consent")
def record_consent(
    context: Current, own: Enrolled, log: Log, answer: Annotated[Literal["yes", "no"], Form()]
) -> Response:
    with context.store.write() as db:
        record = consent.give if answer == "yes" else consent.withdraw
        record(db, own.year, own.learner)
        what = "consent given" if answer == "yes" else "consent withdrawn"
        log.change(db, what, own.year, [own.learner])
    return redirect(year_link(own.year, "me"))
