"""The events that syncs have stored, among a year's others."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from trustcast.arrays import Flags
from trustcast.events.batch import CLICKS, RECORDS, Events, YearId
from trustcast.events.by_year import EventsByYear
from trustcast.events.ids import IMPLIED_ENROLMENT, KeySet
from trustcast.events.values import truths
from trustcast.store import tables
from trustcast.store.events import blocks, year_versions
from trustcast.store.events.year_log import YearLog
from trustcast.store.schema import of_year

PREFIX = "moodle/"  # of a record's id
KIND = "moodle"  # of a click
# What a platform's exports and statements bring too. Outcomes and predictions can stand beside it.
_SAME_FEEDS = pa.array(["course", "assessment", "submission", "mark", "activity"])
DOUBLED = "its year's work and clicks are read from Moodle's database, and would count twice"


def records(db: sa.Connection, name: YearId) -> pa.Table:
    every = blocks.records(db, name).select(RECORDS.names)
    return every.filter(pc.starts_with(every["id"], PREFIX))


def own(db: sa.Connection, name: YearId) -> Events:
    stored = [each.select(CLICKS.names) for each in blocks.tables(db, name, "clicks")]
    clicks = [each.filter(pc.equal(each["kind"], KIND)).cast(CLICKS) for each in stored]
    return Events(pa.concat_tables([CLICKS.empty_table(), *clicks]), records(db, name))


def fed_otherwise(db: sa.Connection, name: YearId) -> bool:
    """Whether a sync would bring a year's marks or clicks a second time."""
    if any(
        pc.is_in(t["type"], _SAME_FEEDS).to_numpy().any()
        for t in blocks.tables(db, name, "records")
    ):
        return True
    clicks = (of_year(tables.blocks, name), tables.blocks.c.part == "clicks")
    return bool(db.scalar(sa.select(sa.exists().where(*clicks))))


def doubled(offered: EventsByYear) -> Flags:
    """Which events Moodle's database brings too, but for a sync's own."""
    records, clicks, predictions = offered.tables
    named = records["id"].fill_null("")
    same = pc.or_(pc.is_in(records["type"], _SAME_FEEDS), pc.starts_with(named, IMPLIED_ENROLMENT))
    return np.concatenate(
        [
            truths(pc.and_not(same, pc.starts_with(named, PREFIX))),
            ~truths(pc.equal(clicks["kind"], KIND)),
            np.zeros(len(predictions), bool),
        ]
    )


def sealed_years(db: sa.Connection) -> set[YearId]:
    query = sa.select(*tables.years.c["course", "year"]).where(tables.years.c.sealed)
    return {YearId(*row) for row in db.execute(query)}


def remove(db: sa.Connection, name: YearId, gone: Iterable[pa.Table]) -> None:
    """Delete events that Moodle no longer bears out. The caller holds the year's lock."""
    if gone := [each for each in gone if len(each)]:
        keys = KeySet(np.concatenate([each["key"].to_numpy() for each in gone]))
        log = YearLog(db, name)
        log.remove(keys.contains(log.keys))
        year_versions.rewrite(db, name)
        year_versions.recount(db, name)
        year_versions.touch(db, name, year_versions.earliest(gone, "UTC") or year_versions.ALWAYS)
