"""An endpoint for Caliper sensors."""

from fastapi import APIRouter, HTTPException, Response

from consumers.streams import caliper, decoding, messages
from service.access.bearer import needs
from service.dependencies import Body, Current
from trustcast import limits

router = APIRouter(tags=["events"])
_PLACE = "/caliper"


@router.post(_PLACE, dependencies=[needs("events:write")], response_class=Response)
def post_envelope(body: Body, context: Current) -> None:
    """Take a Caliper envelope or event. Events that cannot be used go to the quarantine."""
    sent = decoding.decode([body], lambda _: _PLACE, limits.BODY_BYTES)
    if not any(map(caliper.recognises, sent.documents)):
        why = sent.refused[0].reason if sent.refused else "it has no `sensor` or `eventTime`"
        raise HTTPException(400, f"This is not a Caliper envelope or event: {why}")
    context.writer.append(messages.Reader(context.settings.reading).read(sent, lambda _: _PLACE))
