"""Health, readiness and metrics."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST

from service import metrics
from service.access.bearer import needs
from service.dependencies import Current
from trustcast.store import overview

router = APIRouter(tags=["operations"])


@router.get("/healthz")
async def health() -> dict[str, str]:
    """The process is alive."""
    return {"status": "ok"}


@router.get("/readyz", responses={503: {"description": "The store cannot be reached."}})
def readiness(context: Current) -> dict[str, str]:
    """The store can be read."""
    with context.store.read() as db:
        overview.ping(db)
    return {"status": "ready"}


@router.get(
    "/metrics", response_class=Response, dependencies=[needs("courses:read", unless_direct=True)]
)
def prometheus(context: Current) -> Response:
    """Trust, alerts and queues for Prometheus. From the public side, it needs a token."""
    return Response(metrics.exposition(context), media_type=CONTENT_TYPE_LATEST)
