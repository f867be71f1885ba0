"""What is read off a year's records and kept for the scheduler and the pages."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa

from trustcast.events import ids
from trustcast.events.batch import EVERY_YEAR, YearId
from trustcast.store import tables
from trustcast.store.database import put
from trustcast.store.events import blocks
from trustcast.store.prepared import prepared
from trustcast.store.schema import of_year
from trustcast.store.tables import roster, years

COLUMNS = (
    "details",
    "weeks",
    "learners",
    "starts_at",
    "ends_at",
    "closes_at",
    "history",
    "unsupported",
    "summary_expires_at",
)


@dataclass(frozen=True)
class SummaryState:
    """How far a year's summary has kept up with its events."""

    course: str
    year: str
    first_stored: datetime
    events: int
    version: int
    rewritten: int
    records_version: int
    summary_version: int
    realised_version: int | None
    summary_expires_at: datetime | None
    details: dict[str, Any] | None
    weeks: int | None
    ends_at: datetime | None
    closes_at: datetime | None
    history: bool | None
    anonymised_at: datetime | None

    @property
    def name(self) -> YearId:
        return YearId(self.course, self.year)

    @property
    def stale(self) -> bool:
        return self.summary_version != self.records_version


class RosterEntry(NamedTuple):
    name: str | None
    email: str | None
    group: str | None
    withdrawn: bool


def states(db: sa.Connection, only: YearId | None = None) -> dict[YearId, SummaryState]:
    """Of all years or of one. EVERY_YEAR is among them once a retraction has been sent to it."""
    return {each.name: each for each in map(_state, _states(db, only))}


def state(db: sa.Connection, name: YearId) -> SummaryState:
    return states(db, name)[name]


def save(db: sa.Connection, read_at: SummaryState, summary: Mapping[str, Any]) -> bool:
    """Save some of COLUMNS, and `missing`. It does nothing, and returns False, if since `read_at`
    a learner was erased or another scheduler saved the year.
    """
    unchanged = {f"old_{column}": getattr(read_at, column) for column in _UNCHANGED}
    values = {**summary, "summary_version": read_at.records_version}
    return bool(db.execute(_SAVE, values | unchanged).rowcount)


def roster_entries(db: sa.Connection, name: YearId) -> dict[str, RosterEntry]:
    return {learner: RosterEntry(*rest) for learner, *rest in _roster(db, name)}


def update_roster(
    db: sa.Connection,
    name: YearId,
    before: Mapping[str, RosterEntry],
    after: Mapping[str, RosterEntry],
) -> None:
    """Write only the rows that differ."""
    if gone := [{"gone": learner} for learner in before.keys() - after.keys()]:
        one = (of_year(roster, name), roster.c.learner == sa.bindparam("gone"))
        db.execute(sa.delete(roster).where(*one), gone)
    year = name._asdict()
    changed = [
        {**year, "learner": learner, **entry._asdict()}
        for learner, entry in after.items()
        if before.get(learner) != entry
    ]
    put(db, roster, changed)


def retracted_from(db: sa.Connection, everywhere: SummaryState) -> set[YearId]:
    """The years with a record that a new retraction for EVERY_YEAR names. After such a
    retraction was undone, all years.
    """
    stored, since = tables.blocks, max(everywhere.summary_version, 0)
    targets = ids.KeySet()
    for block in blocks.each(db, of_year(stored, EVERY_YEAR), stored.c.version > since):
        targets.add(ids.keys(blocks.table_of(block)["target"].combine_chunks()).to_numpy())
    keys = sa.select(*stored.c["course", "year", "key_bytes"]).where(stored.c.part == "records")
    return {
        YearId(course, year)
        for course, year, key_bytes in db.execute(keys.execution_options(yield_per=50))
        if everywhere.rewritten > since or targets.occurrences(blocks.keys_of(key_bytes)).any()
    } - {EVERY_YEAR}


_UNCHANGED = ("course", "year", "rewritten", "summary_version")
_SAVE = sa.update(years).where(*(years.c[n] == sa.bindparam(f"old_{n}") for n in _UNCHANGED))


@prepared
def _states(only: YearId | None) -> sa.Executable:
    query = sa.select(*(years.c[name] for name in SummaryState.__dataclass_fields__))
    return query.where(of_year(years, only) | of_year(years, EVERY_YEAR)) if only else query


@prepared
def _roster(name: YearId) -> sa.Executable:
    return sa.select(*roster.c["learner", *RosterEntry._fields]).where(of_year(roster, name))


def _state(row: sa.Row[Any]) -> SummaryState:
    return msgspec.convert(row._mapping, SummaryState)
