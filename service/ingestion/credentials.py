"""A sender's token, in each form that learning platforms can send one."""

from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from fastapi.security import (
    HTTPAuthorizationCredentials,
    HTTPBasic,
    HTTPBasicCredentials,
    HTTPBearer,
)

from service.access.bearer import name_if_allowed
from service.dependencies import Current

_Basic = Annotated[HTTPBasicCredentials | None, Depends(HTTPBasic(auto_error=False))]
_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="Trustcast", Bearer'}


def sender(*, token_in_url: bool = False, headers: dict[str, str] | None = None) -> Any:
    """A route's dependency. `token_in_url` is for Canvas, whose only setting is an address."""

    def check(request: Request, context: Current, basic: _Basic, bearer: _Bearer) -> None:
        token = basic.password if basic else bearer.credentials if bearer else None
        if token_in_url:
            token = token or request.query_params.get("token")
        name = name_if_allowed(context, token, "events:write") if token else None
        if name is None:
            detail = "Send a token with the scope events:write, as the password or a bearer token"
            raise HTTPException(401, detail, _CHALLENGE | (headers or {}))
        request.app.state.senders.record(name)

    return Depends(check)
