"""New ids for learners whose ID numbers change in Moodle, and new names for years."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from trustcast.events.batch import YearId
from trustcast.store import formats, tables
from trustcast.store.access_log import lists
from trustcast.store.events import blocks, year_versions
from trustcast.store.moodle import members
from trustcast.store.privacy.traces import BY_LEARNER, Traces

# What people have entered for a year, which running it again does not bring back.
_ENTERED = (
    tables.notes,
    tables.call_lists,
    tables.calls,
    tables.consents,
    tables.grants,
    tables.platform_courses,
    tables.launches,
    tables.studies,
    tables.participants,
    tables.answers,
)


def move_year(db: sa.Connection, old: YearId, new: YearId) -> None:
    for table in _ENTERED:
        _change_key(db, table, old._asdict(), new._asdict())


def rename(db: sa.Connection, new_ids: Mapping[str, str]) -> None:
    """Everywhere, so that an export or an erasure under the new id finds all of it."""
    years = {each.name for each in members.of_accounts(db, members.accounts_of(db, new_ids))}
    listed = sa.select(*tables.roster.c["course", "year"]).where(
        tables.roster.c.learner.in_(new_ids)
    )
    years.update(YearId(*row) for row in db.execute(listed))
    traces = Traces(db, new_ids, year_versions.lock(db, years))
    for block in traces.events():
        table, part = _relabelled(block.table, new_ids), block.row.part
        contents = blocks.contents(table, part, blocks.active_rows(block.row))
        db.execute(sa.update(tables.blocks).filter_by(id=block.row.id).values(contents))
    for artifact in traces.artifacts():
        key = {column.name: artifact.row._mapping[column] for column in artifact.source.primary_key}
        table = _relabelled(artifact.table, new_ids).sort_by("learner")
        data = formats.ARTIFACTS[artifact.row.name].pack(table)
        db.execute(sa.update(artifact.source).filter_by(**key).values(data=data))
    for name in sorted(years):
        year_versions.rewrite(db, name)
    for table in BY_LEARNER:
        for old, new in new_ids.items():
            _change_key(db, table, {"learner": old}, {"learner": new})
    lists.rename(db, new_ids)


def _relabelled(table: pa.Table, new_ids: Mapping[str, str]) -> pa.Table:
    learners = table["learner"].cast(pa.string())
    new = pa.array(list(new_ids.values())).take(pc.index_in(learners, pa.array(list(new_ids))))
    return table.set_column(
        table.column_names.index("learner"), "learner", pc.coalesce(new, learners)
    )


def _change_key(
    db: sa.Connection, table: sa.Table, old: Mapping[str, str], new: Mapping[str, str]
) -> None:
    """Where both the old and the new values have a row, the new one's stays."""
    if all(table.c[name].primary_key for name in old):
        twin = table.alias()
        same = [twin.c[c.name] == new.get(c.name, c) for c in table.primary_key]
        db.execute(sa.delete(table).filter_by(**old).where(sa.exists().where(*same)))
    db.execute(sa.update(table).filter_by(**old).values(**new))
