"""As much of a learning record store as a platform needs in order to send to it."""

import email
import uuid
from collections import Counter
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response

from consumers.streams import decoding, messages, xapi
from consumers.streams.decoding import JsonObject
from service.context import Context
from service.dependencies import Body, Current
from service.ingestion.credentials import sender
from service.ingestion.intake import CurrentIntake, Intake
from trustcast import clock, limits
from trustcast.events.batch import Batch

VERSION = {"X-Experience-API-Version": "1.0.3"}
_PLACE = "/xapi/statements"


async def _versioned(response: Response) -> None:
    response.headers.update(VERSION)


router = APIRouter(prefix="/xapi", tags=["events"], dependencies=[Depends(_versioned)])


@router.get("/about")
def about() -> dict[str, list[str]]:
    """The versions of xAPI that are accepted."""
    return {"version": ["1.0.0", "1.0.1", "1.0.2", "1.0.3"]}


@router.post("/statements", dependencies=[sender(headers=VERSION)])
async def post_statements(
    body: Body, context: Current, intake: CurrentIntake, request: Request
) -> list[str]:
    """Take one statement or an array, and answer with their ids.

    Statements that cannot be used go to the quarantine, and do not hold back the others.
    """
    return await _store(body, context, intake, request, None)


@router.put("/statements", dependencies=[sender(headers=VERSION)], status_code=204)
async def put_statement(
    body: Body, context: Current, intake: CurrentIntake, request: Request,
    identity: Annotated[str | None, Query(alias="statementId")] = None,
) -> None:  # fmt: skip
    """Take one statement under the id `statementId` or, as Ralph forwards it, under its own."""
    await _store(body, context, intake, request, identity)


async def _store(
    body: bytes, context: Context, intake: Intake, request: Request, identity: str | None
) -> list[str]:
    ids: list[str] = []

    def parse(body: bytes) -> Batch:
        items = _items(_without_attachments(body, request.headers.get("content-type", "")))
        records = [each for each in items if isinstance(each, dict)]
        if identity:
            given = str(_statement(records[0]).setdefault("id", identity)) if records else ""
            if len(items) != 1 or given.lower() != identity.lower():
                raise HTTPException(400, "Send one statement, whose id is statementId", VERSION)
        ids.extend(_complete(records))
        reader = messages.Reader(context.settings.reading)
        return reader.read(list(map(msgspec.json.encode, items)), lambda _: _PLACE)

    await intake.store(body, parse)
    return ids


def _without_attachments(body: bytes, content_type: str) -> bytes:
    """In a multipart body, the statements come first."""
    if not content_type.lower().startswith("multipart/"):
        return body
    whole = email.message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body)
    first: Any = next((part for part in whole.walk() if not part.is_multipart()), None)
    return first.get_payload(decode=True) if first else b""


def _items(body: bytes) -> list[Any]:
    """The items of an array or of a record store's answer, or the one statement."""
    try:
        if not (reason := messages.why_not(xapi, body)):
            items = list(map(msgspec.json.decode, decoding.objects(body, limits.BODY_BYTES)))
            listed = items[0].get("statements") if len(items) == 1 else None
            return listed if isinstance(listed, list) else items
    except ValueError:
        reason = decoding.NOT_JSON
    raise HTTPException(400, f"No statement was sent: {reason}", VERSION)


def _statement(record: JsonObject) -> JsonObject:
    """Learning Locker's full document has the statement inside it."""
    inner = record.get("statement")
    return inner if isinstance(inner, dict) else record


def _complete(records: list[JsonObject]) -> list[str]:
    """Give a time and an id to a statement that has none, as a record store does. Returns ids."""
    now, twins = clock.now().isoformat(), Counter[tuple[int, bytes]]()
    for record in records:
        statement = _statement(record)
        if not (statement.get("timestamp") or statement.get("stored") or record.get("stored")):
            statement["timestamp"] = now
            statement["id"] = statement.get("id") or str(uuid.uuid4())
        if not statement.get("id"):
            statement["id"] = messages.content_id(record, 0, twins)
    return [str(_statement(record)["id"]) for record in records]
