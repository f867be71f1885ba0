"""The administrator's page of the access log, and its export."""

from datetime import UTC, date, datetime, time
from typing import Annotated, Any, Literal, get_args

from fastapi import Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from service.access.people import Person
from service.access.recording import Log
from service.access.roles import Administrator
from service.dependencies import Current
from service.pages.downloads import csv_download
from service.pages.rendering import render
from service.pages.routing import new_router
from service.presentation.access_log import as_table
from trustcast import limits
from trustcast.errors import InputError
from trustcast.store.access_log import inbox, reading
from trustcast.store.access_log.entries import Action
from trustcast.store.auth.users import StaffRole

router = new_router()
PAGE = 100
MOST_DOWNLOADED = 200_000
_DEMO_STAFF = tuple(f"Demo {role}" for role in get_args(StaffRole))
_Name = Annotated[str, Field(max_length=limits.NAME_LENGTH)]


class LogQuery(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)

    learner: _Name = ""
    user: _Name = ""
    course: _Name = ""
    action: Literal[""] | Action = ""
    since: date | Literal[""] = ""
    page: int = Field(default=1, ge=1, le=10**6)

    def at_page(self, page: int) -> dict[str, Any]:
        return self.model_copy(update={"page": page}).model_dump(exclude_defaults=True)

    def only(self, reader: Person) -> reading.Filter:
        """Anyone can be the demo's administrator, so that one sees no real member of staff."""
        since = datetime.combine(self.since, time(), UTC) if self.since else None
        asked = reading.Filter(self.learner or None, self.user, self.course, self.action, since)
        return asked if reader.email else asked._replace(among=_DEMO_STAFF)


FromAddress = Annotated[LogQuery, Query()]


@router.get("/access-log")
def log_page(
    request: Request, context: Current, person: Administrator, query: FromAddress, log: Log
) -> Response:
    filed = inbox.file_unless_busy(context.store)
    waiting = 0 if filed else inbox.waiting(context.store)
    with context.store.read() as db:
        rows = reading.page(db, query.only(person), (query.page - 1) * PAGE, PAGE + 1)
    log.view("access log", None, reading.named(rows[:PAGE]))
    return render(
        request,
        "manager/access_log.html",
        query=query,
        rows=rows[:PAGE],
        more=len(rows) > PAGE,
        waiting=waiting,
        actions=get_args(Action),
        kept_days=context.settings.keep_access_log_days,
    )


@router.get("/access-log.csv")
def export(context: Current, person: Administrator, query: FromAddress, log: Log) -> Response:
    if not inbox.file_unless_busy(context.store):
        raise InputError("The newest entries wait while the store is busy. Try again shortly.")
    with context.store.read() as db:
        rows = reading.page(db, query.only(person), 0, MOST_DOWNLOADED + 1)
    if len(rows) > MOST_DOWNLOADED:
        raise InputError(
            f"That is over {MOST_DOWNLOADED:,} entries. Narrow the search, or use "
            "trustcast access-log --format csv."
        )
    log.download("access log", None, reading.named(rows))
    return csv_download(context, as_table(rows[::-1]), "access log")
