"""Events over HTTP."""

from fastapi import APIRouter, Response
from pydantic import BaseModel

from consumers.streams import messages
from service.access.bearer import needs
from service.dependencies import Body, Current
from service.ingestion.intake import CurrentIntake
from trustcast import limits
from trustcast.events.batch import Batch

router = APIRouter(prefix="/api", tags=["events"])
_ANY_JSON = {"requestBody": {"required": True, "content": {"application/json": {"schema": {}}}}}


class Counts(BaseModel):
    stored: int
    repeated: int
    ignored: int
    refused: int
    reasons: dict[str, int]


@router.post(
    "/events",
    dependencies=[needs("events:write")],
    openapi_extra=_ANY_JSON,
    responses={422: {"model": Counts, "description": "Every event was refused."}},
)
async def post_events(
    body: Body, context: Current, intake: CurrentIntake, response: Response
) -> Counts:
    """Store one event or an array of them. Refused ones go to the quarantine; the rest count."""

    def parse(body: bytes) -> Batch:
        reading = context.settings.reading
        return messages.read([body], lambda _: "POST /api/events", reading, limits.BODY_BYTES)

    result = await intake.store(body, parse)
    if result.refused and not result.stored + result.repeated:
        response.status_code = 422
    return Counts(**result.totals, reasons=dict(result.refused + result.ignored))
