"""The `state` parameter: it works once, and only in the browser that began the sign-in."""

from fastapi import Request

from service.access import cookie
from service.context import Context
from service.sso.id_tokens import refusal
from trustcast.store.auth import attempts
from trustcast.store.auth.attempts import Attempt, Step
from trustcast.store.auth.sessions import digest


def browser(request: Request) -> str:
    return digest(cookie.secret(request))


def issue(context: Context, step: Step, attempt: Attempt) -> str:
    with context.store.write() as db:
        return attempts.begin(db, step, attempt)


def use_up(context: Context, step: Step, state: str) -> Attempt:
    """In a transaction of its own, so that it is used up whatever follows."""
    with context.store.write() as db:
        attempt = attempts.use_up(db, step, state)
    if attempt is None:
        raise refusal("this sign-in has expired, or has been used already")
    return attempt


def require_same_browser(request: Request, attempt: Attempt) -> None:
    """Otherwise a link or a form could sign a visitor in as whoever made it."""
    if browser(request) != attempt.browser:
        raise refusal("this sign-in began in another browser, or cookies are switched off")
