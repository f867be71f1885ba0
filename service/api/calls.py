"""A year's list of calls, to read."""

from typing import Any

from fastapi import APIRouter, Response

from service.access.bearer import needs
from service.access.recording import TokenLog
from service.api.courses import PathYear
from service.calls import rows
from service.dependencies import Current
from trustcast.events.batch import YearId
from trustcast.store.calls import entries

router = APIRouter(prefix="/api/courses", tags=["courses"])


@router.get(
    "/{course:path}/{year:path}/calls",
    dependencies=[needs("learners:read")],
    response_model=list[dict[str, Any]],
)
def calls(state: PathYear, context: Current, log: TokenLog) -> Response:
    """This week's calls by rank, then the no-shows and the long gone, with their outcomes."""
    name = YearId(state.year.course, state.year.year)
    with context.store.read() as db:
        table = rows.table(rows.with_facts(db, entries.current(db, name), None))
    log.download("list of calls", name, table.learner.tolist())
    text = table.drop(columns=["name", "email"]).to_json(orient="records", double_precision=15)
    return Response(text, media_type="application/json")
