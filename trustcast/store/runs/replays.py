"""Making room for a saved replay, and deleting one that is out of date."""

import logging
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from trustcast import clock
from trustcast.events.batch import YearId
from trustcast.store.events import year_versions
from trustcast.store.prepared import prepared
from trustcast.store.runs import results
from trustcast.store.schema import of_year
from trustcast.store.tables import runs, years

log = logging.getLogger(__name__)


def lock_year(db: sa.Connection, name: YearId) -> tuple[int, int]:
    """Lock the year, made if it came from files. Returns its events and its records' version."""
    year_versions.advance(db, [name], clock.now())
    row = db.execute(sa.select(years).where(of_year(years, name))).one()
    return row.events, row.records_version


def describe_year(db: sa.Connection, name: YearId, summary: Mapping[str, Any]) -> None:
    """Give a year that has no stored events the summary of a past one."""
    values = {**summary, "summary_version": years.c.records_version, "history": True}
    db.execute(sa.update(years).where(of_year(years, name)).values(values))


def forget(db: sa.Connection, name: YearId) -> None:
    """Delete a year's saved replay, if it has one. It then has no week from the service."""
    if _replayed_weeks(db, name).scalar():
        results.forget(db, name)
        log.warning("%s: its saved replay is out of date, and is deleted", " ".join(name))


@prepared
def _replayed_weeks(name: YearId) -> sa.Executable:
    return sa.select(runs.c.week).where(of_year(runs, name), runs.c.origin == "replay")
