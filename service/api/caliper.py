"""An endpoint for Caliper sensors."""

from fastapi import APIRouter, HTTPException, Response

from consumers.streams import caliper, messages
from service.access.bearer import needs
from service.dependencies import Body, Current
from trustcast import limits

router = APIRouter(tags=["events"])
_PLACE = "/caliper"


@router.post(_PLACE, dependencies=[needs("events:write")], response_class=Response)
def post_envelope(body: Body, context: Current) -> None:
    """Take a Caliper envelope or event. Events that cannot be used go to the quarantine."""
    if reason := messages.why_not(caliper, body):
        raise HTTPException(400, f"This is not a Caliper envelope or event: {reason}")
    reading = context.settings.reading
    context.writer.append(messages.read([body], lambda _: _PLACE, reading, limits.BODY_BYTES))
