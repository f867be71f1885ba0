"""An adviser's learners, and one learner's courses and contacts."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Annotated, Any, NamedTuple

from fastapi import HTTPException, Query, Request, Response

from service.access.recording import Log
from service.access.roles import Adviser, PathLearner
from service.calls import reasons, rows
from service.calls.recording import follow_up_range
from service.calls.viewer import Viewer
from service.context import Context
from service.dependencies import Current
from service.pages.rendering import render
from service.pages.routing import new_router
from service.pages.teacher.class_list import matches
from service.pages.year_status import YearStatus, brief_statuses
from trustcast.calls.at_risk import MIN_NEED
from trustcast.store import notes, overview, roster
from trustcast.store.calls import contacts, entries, predictions
from trustcast.store.database import Connection
from trustcast.store.facts import reading
from trustcast.store.roster import Enrolment
from trustcast.store.runs import missed

router = new_router()
PAGE = 50


class Attended(NamedTuple):
    who: Enrolment
    year: YearStatus
    prediction: dict[str, Any] | None  # this week's; only the risks, if a served model missed them

    @property
    def is_current(self) -> bool:
        return not (self.year.over or self.who.withdrawn)

    @property
    def risk(self) -> float:
        return (self.prediction or {}).get("risk_not_pass") or 0


@router.get("/advisees")
def list_page(
    request: Request,
    context: Current,
    person: Adviser,
    log: Log,
    search: Annotated[str, Query(max_length=200)] = "",
    page: Annotated[int, Query(ge=1)] = 1,
) -> Response:
    with context.store.read() as db:
        viewer = Viewer.of(db, person)
        everyone = _by_learner(db, context, viewer.advisees)
        found = [each for each in everyone if matches(search, (x.who for x in each))]
        last = max(math.ceil(len(found) / PAGE), 1)
        shown = found[(min(page, last) - 1) * PAGE :][:PAGE]
        made = contacts.of_learners(db, [each[0].who.learner for each in shown])
    enrolled = {each[0].who.learner: [x.who for x in each] for each in shown}
    _record_view(log, "adviser’s list", (x.who for each in shown for x in each))
    return render(
        request,
        "adviser/list.html",
        learners=shown,
        total=len(everyone),
        contacts={
            learner: viewer.readable(made[learner], own) for learner, own in enrolled.items()
        },
        search=search,
        page=min(page, last),
        last=last,
    )


@router.get("/advisees/{learner}")
def learner_page(
    request: Request, context: Current, person: Adviser, learner: PathLearner, log: Log
) -> Response:
    with context.store.read() as db:
        viewer = Viewer.of(db, person)
        found = _by_learner(db, context, [learner]) if viewer.advises(learner) else []
        if not found:
            raise HTTPException(404, "There is no such learner among yours.")
        (courses,) = found
        known = reading.in_years(db, {each.who.year: [learner] for each in courses})
        facts = {each.who.year: known.get((each.who.year, learner)) for each in courses}
        written = [
            x for x in notes.in_every_course(db, learner) if x.by_adviser or x.kind != "remark"
        ]
        listed = [entry for entry in entries.current(db, learner=learner) if not entry.outcome]
    readable = viewer.readable(written, (each.who for each in courses))
    hidden = [note for note in written if note not in readable]
    _record_view(log, "learner’s courses and contacts", (each.who for each in courses))
    return render(
        request,
        "adviser/learner.html",
        viewer=viewer,
        courses=courses,
        years={each.who.year: each.year for each in courses},
        facts=facts,
        reasons=reasons.in_words,
        at_risk_from=MIN_NEED,
        notes=readable,
        in_touch=viewer.someone_else_was_in_touch(hidden, courses[0].who),
        listed=listed,
        follow_up_range=follow_up_range,
    )


def _by_learner(
    db: Connection, context: Context, learners: Collection[str]
) -> list[list[Attended]]:
    """Each learner's courses, the current and riskiest first; learners by their first course."""
    enrolments = roster.with_ids(db, learners)
    selection = overview.Selection(courses={each.year.course for each in enrolments})
    years = {x.name: x for x in brief_statuses(db, context, selection) if x.summary.has_course}
    latest, found = predictions.latest(db, learners), defaultdict(list)
    served = {name: x.run.week for name, x in years.items() if x.run and x.outside_model}
    for (name, learner), risks in missed.of_learners(db, served, learners).items():
        latest[name, learner] = served[name], risks
    for who in enrolments:
        if year := years.get(who.year):
            week, row = latest.get((who.year, who.learner), (0, None))
            this_week = year.run and year.run.week == week and not who.withdrawn
            found[who.learner].append(Attended(who, year, row if this_week else None))
    ranked = [sorted(own, key=_rank) for own in found.values()]
    return sorted(ranked, key=lambda own: (*_rank(own[0])[:2], own[0].who.learner))


def _rank(each: Attended) -> tuple[bool, float, int]:
    return not each.is_current, -each.risk, -each.year.course.calendar.start.toordinal()


def _record_view(log: Log, what: str, shown: Iterable[Enrolment]) -> None:
    log.record_by_year("view", what, rows.by_year(shown))
