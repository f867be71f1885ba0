"""What a page asks of its visitor. Each is a dependency: a handler names the one that it needs."""

from typing import Annotated
from urllib.parse import unquote

from fastapi import Depends, HTTPException, Request

from service.access import cookie, launched
from service.access.people import Person
from service.dependencies import Current
from trustcast.events.batch import YearId
from trustcast.store import simulated
from trustcast.store.auth import launches, sessions
from trustcast.store.privacy import consent
from trustcast.store.roster import Enrolment

NOT_YOURS = "This page is not open to you. If you think that it should be, ask your school."


class ConsentNeededError(Exception):
    def __init__(self, year: YearId) -> None:
        self.year = year


def visitor(request: Request, context: Current) -> Person | None:
    """Whoever is signed in. `app.state.identify` has the signature of `people.identify`.

    A launch counts on the routes of its own year, where it comes first, and on no other.
    """
    person: Person | None = None
    with context.store.read() as db:
        request.state.demo = simulated.is_simulated(db)
        if principal := sessions.find(db, "session", cookie.secret(request)):
            person = request.app.state.identify(db, context, principal)
        secret = cookie.launch_secret(request)
        request.state.launches = launches.of_browser(db, secret) if secret else {}
        named = (unquote(request.path_params.get(part, "")) for part in YearId._fields)
        launch = request.state.launches.get(YearId(*named))
        if launch and (visiting := launched.identify(db, context, launch)):
            request.state.other_session, person = person, visiting
    request.state.person = person
    return person


async def _signed_in(person: Annotated[Person | None, Depends(visitor)]) -> Person:
    if person is None:
        raise HTTPException(401)
    return person


async def _year(course: str, year: str) -> YearId:
    return YearId(unquote(course), unquote(year))


async def _learner(learner: str) -> str:
    return unquote(learner)


SignedIn = Annotated[Person, Depends(_signed_in)]
PathYear = Annotated[YearId, Depends(_year)]  # of a path that starts /courses/{course}/{year}
PathLearner = Annotated[str, Depends(_learner)]


def require(allowed: bool) -> None:
    if not allowed:
        raise HTTPException(403, NOT_YOURS)


async def _administrator(person: SignedIn) -> Person:
    require(person.role == "administrator")
    return person


async def _manager(person: SignedIn) -> Person:
    require(person.manages)
    return person


async def _any_staff(person: SignedIn) -> Person:
    require(person.role != "learner")
    return person


async def _adviser(person: SignedIn) -> Person:
    require(person.advises or person.role == "administrator")
    return person


async def _staff(person: SignedIn, name: PathYear) -> Person:
    require(person.manages or person.teaches(name))
    return person


async def _teacher(person: SignedIn, name: PathYear) -> Person:
    require(person.teaches(name))
    return person


async def _enrolled(person: SignedIn, name: PathYear) -> Enrolment:
    own = [enrolment for enrolment in person.enrolments if enrolment.year == name]
    require(bool(own))
    return own[0]


Administrator = Annotated[Person, Depends(_administrator)]
Manager = Annotated[Person, Depends(_manager)]  # or an administrator
AnyStaff = Annotated[Person, Depends(_any_staff)]  # the handler decides which learners they see
Adviser = Annotated[Person, Depends(_adviser)]  # or an administrator
Staff = Annotated[Person, Depends(_staff)]  # a manager, or a teacher of this year
Teacher = Annotated[Person, Depends(_teacher)]  # of some group in this year
Enrolled = Annotated[Enrolment, Depends(_enrolled)]  # in this year, with the learner's page on


def _consenting(enrolment: Enrolled, context: Current) -> Enrolment:
    with context.store.read() as db:
        if not consent.given(db, enrolment.year, enrolment.learner):
            raise ConsentNeededError(enrolment.year)
    return enrolment


Consenting = Annotated[Enrolment, Depends(_consenting)]
