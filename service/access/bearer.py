"""Tokens on API requests."""

import hmac
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from service.access.origin import is_direct
from service.access.scopes import Scope
from service.context import Context
from service.dependencies import Current
from trustcast.store.auth import tokens

_Given = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def allows(context: Context, token: str, scope: Scope) -> bool:
    return name_if_allowed(context, token, scope) is not None


def name_if_allowed(context: Context, token: str, scope: Scope) -> str | None:
    known = context.settings.token
    if known and hmac.compare_digest(known.get_secret_value().encode(), token.encode()):
        return "(the setting token)"
    with context.store.read() as db:
        found = tokens.find(db, token)
    return found.name if found and scope in found.scopes else None


def needs(scope: Scope, *, unless_private: bool = False, unless_direct: bool = False) -> Any:
    """A route's dependency: the request must bring a token with this scope.

    A request that passed no proxy needs none with `unless_direct`, or with `unless_private` while
    only this machine is served.
    """

    def check(request: Request, context: Current, given: _Given) -> None:
        waived = unless_direct or (unless_private and context.settings.private)
        if waived and is_direct(request, context.settings):
            return
        request.state.token_name = given and name_if_allowed(context, given.credentials, scope)
        if request.state.token_name is None:
            challenge = {"WWW-Authenticate": "Bearer"}
            raise HTTPException(401, f"This needs a token with the scope {scope}", challenge)
        if scope == "events:write":
            request.app.state.senders.record(request.state.token_name)

    return Depends(check)
