"""An endpoint for Caliper sensors."""

from fastapi import APIRouter, HTTPException, Response

from consumers.streams import caliper, messages
from service.dependencies import Body, Current
from service.ingestion import signatures
from service.ingestion.credentials import sender
from service.ingestion.intake import CurrentIntake
from trustcast import limits
from trustcast.events.batch import Batch

router = APIRouter(tags=["events"])
_PLACE = "/caliper"


@router.post(_PLACE, dependencies=[sender(token_in_url=True)], response_class=Response)
async def post_envelope(body: Body, context: Current, intake: CurrentIntake) -> None:
    """Take a Caliper envelope or event, plain or signed by Canvas.

    The token may also be the query parameter `token`. Events that cannot be used go to the
    quarantine.
    """

    def parse(body: bytes) -> Batch:
        body = signatures.payload(body, context.settings.ingestion.canvas_keys_url)
        if reason := messages.why_not(caliper, body):
            raise HTTPException(400, f"This is not a Caliper envelope or event: {reason}")
        return messages.read([body], lambda _: _PLACE, context.settings.reading, limits.BODY_BYTES)

    await intake.store(body, parse)
