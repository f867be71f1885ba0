"""Which user or learner an OpenID identity is."""

from fastapi import HTTPException

from service.access import people
from service.context import Context
from trustcast.store import roster
from trustcast.store.access_log.entries import Actor
from trustcast.store.access_log.recorder import Recorder
from trustcast.store.auth import identities, sources, users
from trustcast.store.auth.identities import Identity
from trustcast.store.auth.sessions import Principal
from trustcast.store.auth.users import StaffRole
from trustcast.store.database import Connection

LINKED_ELSEWHERE = (
    "Trustcast knows you by another of your school’s accounts. If that one was replaced, "
    "ask whoever runs Trustcast to unlink it."
)


def update_user(
    db: Connection,
    context: Context,
    identity: Identity,
    address: str | None,
    name: str | None,
    role: StaffRole | None,
) -> None:
    """Link the identity to its user, if it has one, and apply the role that the provider gives."""
    email = identities.user(db, identity)
    if email is None:
        if not address or users.removed(db, [address]) or not (role or _role(db, address)):
            return
        if not identities.link_user(db, identity, email := address):
            raise HTTPException(403, LINKED_ELSEWHERE)
    before = _role(db, email)
    sources.replace_role(db, email, name, role)
    if (after := _role(db, email)) != before:
        recorder = Recorder(context.store, Actor(identity.issuer, "provider"))
        recorder.role_change(db, email, f"made {after}" if after else "removed")


def principal(
    db: Connection, context: Context, identity: Identity, address: str | None
) -> Principal | None:
    """Whom the identity signs in. An address counts only until the identity is linked."""
    if (email := identities.user(db, identity)) and _role(db, email):
        return Principal(email)
    linked = identities.learners(db, identity)
    if address and (not linked or _has_address(db, linked, address)):
        person = people.identify(db, context, Principal(address))
        if person and person.role == "learner":
            for own in person.enrolments:
                roster.lock_learner(db, own.year, own.learner)
            if not identities.link_learners(db, identity, {e.learner for e in person.enrolments}):
                raise HTTPException(403, LINKED_ELSEWHERE)
            return Principal(address)
    by_id = (Principal(learner=learner) for learner in linked)
    return next((each for each in by_id if people.identify(db, context, each)), None)


def _role(db: Connection, email: str) -> StaffRole | None:
    return next((user.role for user in users.listed(db, email=email)), None)


def _has_address(db: Connection, learners: list[str], address: str) -> bool:
    return any(each.learner in learners for each in roster.with_address(db, address))
