"""A year's blocks as they are once it is anonymised. Nothing is written here."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from trustcast.course.options import CourseOptions
from trustcast.events.batch import YearId
from trustcast.events.retractions import Retractions
from trustcast.state import CourseYear
from trustcast.state.anonymous import RandomLabels, anonymous_records
from trustcast.store import tables
from trustcast.store.events import blocks, compaction, loading
from trustcast.store.schema import of_year

Contents = dict[str, Any]  # as `blocks.contents` gives
_CONTENTS = tables.blocks.c["part", "size", "active", "duplicates", "models", "key_bytes", "data"]


def make(db: sa.Connection, name: YearId, inputs: Collection[str]) -> list[Contents]:
    """The mapping of ids lives only in this call. Outside models' predictions are left out."""
    records = loading.records(db, name)
    year = CourseYear(name, records, (), CourseOptions())
    new_id = RandomLabels(year.learners, "anon")
    retracted = pa.array(Retractions(records).retracted_keys())
    daily = []
    for clicks in blocks.tables(db, name, "clicks"):
        clicks = clicks.filter(pc.invert(pc.is_in(clicks["key"], retracted)))
        plain = {"learner": new_id(clicks["learner"]), "kind": pa.nulls(len(clicks), pa.string())}
        clicks = pa.table({each: clicks[each] for each in ("time", "local", "count")} | plain)
        daily.append(compaction.daily(clicks.filter(clicks["learner"].is_valid()), year.calendar))
    made = list(_packed(anonymous_records(year, records, new_id, inputs), "records"))
    if daily:
        whole = compaction.daily(pa.concat_tables(daily), year.calendar)
        made += _packed(whole.sort_by([("learner", "ascending"), ("time", "ascending")]), "clicks")
    return made


def stored(db: sa.Connection, name: YearId) -> list[Contents]:
    query = sa.select(*_CONTENTS).where(of_year(tables.blocks, name)).order_by(tables.blocks.c.id)
    return [row._asdict() for row in db.execute(query)]


def _packed(table: pa.Table, part: str) -> Iterator[Contents]:
    for start in range(0, len(table), blocks.ROWS):
        some = table[start : start + blocks.ROWS]
        yield blocks.contents(some, part, np.ones(len(some), bool))
