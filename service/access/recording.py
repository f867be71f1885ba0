"""Who is named in the access log for a request."""

from typing import Annotated

from fastapi import Depends, Request

from service.access.people import Person
from service.access.roles import SignedIn
from service.context import Context
from service.dependencies import Current
from trustcast.store.access_log.entries import Actor
from trustcast.store.access_log.recorder import Recorder
from trustcast.store.database import Connection


def recorder_for(context: Context, person: Person) -> Recorder:
    """A learner's address is not stored: their entries are about their own id."""
    user = None if person.role == "learner" else person.signature
    return Recorder(context.store, Actor(user, person.role))


def record_sign_in(db: Connection, context: Context, person: Person, how: str) -> None:
    own_ids = [own.learner for own in person.enrolments] if person.role == "learner" else None
    recorder_for(context, person).sign_in(db, how, own_ids)


async def _of_person(context: Current, person: SignedIn) -> Recorder:
    return recorder_for(context, person)


async def _of_token(request: Request, context: Current) -> Recorder:
    return Recorder(context.store, Actor(request.state.token_name, "token"))


Log = Annotated[Recorder, Depends(_of_person)]
TokenLog = Annotated[Recorder, Depends(_of_token)]  # on a route that `needs` a token
