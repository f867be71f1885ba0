"""A form's ticket: who was shown it, and where. It outlives their session.

It lets its bearer save a draft for that person, and never read one.
"""

from base64 import urlsafe_b64encode

import msgspec
from cryptography.fernet import Fernet, InvalidToken
from fastapi import Request

from trustcast.events.batch import YearId
from trustcast.store import secrets
from trustcast.store.forms import drafts

_KEY = "forms"  # made with the store, so that showing a page never waits for a write


class Ticket(msgspec.Struct, frozen=True, array_like=True):
    copy: str  # random, and new each time that the form is shown
    owner: str | None  # None if nobody was signed in
    page: str
    action: str
    draft: str | None  # None for a form with nothing to enter
    about: tuple[YearId, str] | None  # a year, and a learner in it


def cipher(request: Request) -> Fernet:
    """Reads the store on a process's first call."""
    state = request.app.state
    if not hasattr(state, "ticket_cipher"):
        with state.context.store.read() as db:
            state.ticket_cipher = Fernet(urlsafe_b64encode(secrets.key(db, _KEY)))
    found: Fernet = state.ticket_cipher
    return found


def seal(request: Request, ticket: Ticket) -> str:
    return cipher(request).encrypt(msgspec.msgpack.encode(ticket)).decode()


def unseal(request: Request, sealed: str) -> Ticket | None:
    """None for one that is forged or too old."""
    try:
        packed = cipher(request).decrypt(sealed.encode(), int(drafts.LIFETIME.total_seconds()))
        return msgspec.msgpack.decode(packed, type=Ticket)
    except (InvalidToken, msgspec.ValidationError):
        return None
