"""As much of a learning record store as a platform needs in order to send to it."""

import email
import uuid
from collections import Counter
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.security import (
    HTTPAuthorizationCredentials,
    HTTPBasic,
    HTTPBasicCredentials,
    HTTPBearer,
)

from consumers.streams import decoding, messages, xapi
from consumers.streams.decoding import JsonObject
from service.access.bearer import allows
from service.context import Context
from service.dependencies import Body, Current
from trustcast import clock, limits

VERSION = {"X-Experience-API-Version": "1.0.3"}
_PLACE = "/xapi/statements"


def _versioned(response: Response) -> None:
    response.headers.update(VERSION)


def _authorised(
    context: Current,
    basic: Annotated[HTTPBasicCredentials | None, Depends(HTTPBasic(auto_error=False))],
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
) -> None:
    token = basic.password if basic else bearer.credentials if bearer else None
    if not token or not allows(context, token, "events:write"):
        challenge = {"WWW-Authenticate": 'Basic realm="Trustcast"'} | VERSION
        raise HTTPException(
            401, "The password must be a token with the scope events:write", challenge
        )


router = APIRouter(prefix="/xapi", tags=["events"], dependencies=[Depends(_versioned)])


@router.get("/about")
def about() -> dict[str, list[str]]:
    """The versions of xAPI that are accepted."""
    return {"version": ["1.0.0", "1.0.1", "1.0.2", "1.0.3"]}


@router.post("/statements", dependencies=[Depends(_authorised)])
def post_statements(body: Body, context: Current, request: Request) -> list[str]:
    """Take one statement or an array, and answer with their ids.

    Statements that cannot be used go to the quarantine, and do not hold back the others.
    """
    return _store(context, _statements(body, request))


@router.put("/statements", dependencies=[Depends(_authorised)], status_code=204)
def put_statement(
    body: Body, context: Current, request: Request,
    identity: Annotated[str, Query(alias="statementId", min_length=1)],
) -> None:  # fmt: skip
    """Take one statement under the id `statementId`."""
    sent = _statements(body, request)
    if len(sent) != 1 or sent[0].setdefault("id", identity) != identity:
        raise HTTPException(400, "Send one statement, whose id is statementId", VERSION)
    _store(context, sent)


def _statements(body: bytes, request: Request) -> list[Any]:
    kind = request.headers.get("content-type", "")
    if kind.lower().startswith("multipart/"):  # the statements come first, then their attachments
        whole = email.message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + body)
        first: Any = next((part for part in whole.walk() if not part.is_multipart()), None)
        body = first.get_payload(decode=True) if first else b""
    if reason := messages.why_not(xapi, body):
        raise HTTPException(400, f"No statement was sent: {reason}", VERSION)
    try:
        return list(map(msgspec.json.decode, decoding.objects(body, limits.BODY_BYTES)))
    except ValueError:
        raise HTTPException(400, f"No statement was sent: {decoding.NOT_JSON}", VERSION) from None


def _store(context: Context, items: list[Any]) -> list[str]:
    statements = [each for each in items if isinstance(each, dict)]
    _complete(statements)
    reader = messages.Reader(context.settings.reading)
    context.writer.append(reader.read(list(map(msgspec.json.encode, items)), lambda _: _PLACE))
    return [str(statement["id"]) for statement in statements]


def _complete(statements: list[JsonObject]) -> None:
    """A record store gives an id and a time to a statement that has none."""
    now, twins = clock.now().isoformat(), Counter[tuple[int, bytes]]()
    for statement in statements:
        if not statement.get("timestamp"):
            statement["timestamp"] = now
            statement["id"] = statement.get("id") or str(uuid.uuid4())
        if not statement.get("id"):
            statement["id"] = messages.content_id(statement, 0, twins)
