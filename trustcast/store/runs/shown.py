"""What the rule on small numbers is applied to, and what it decided at publication."""

from collections.abc import Collection, Mapping
from typing import Any

import sqlalchemy as sa

from trustcast.events.batch import YearId
from trustcast.store import tables
from trustcast.store.prepared import prepared
from trustcast.store.schema import of_year
from trustcast.suppression import FLAGS, Predicted, ShownCounts


def predicted(db: sa.Connection, name: YearId) -> Predicted:
    """The full headcounts, with nothing withheld."""
    return {(week, scope): learners for week, scope, learners in _headcounts(db, name)}


@prepared
def _headcounts(name: YearId) -> sa.Executable:
    table = tables.headcounts
    summed = sa.select(table.c.week, table.c.predicted, sa.func.sum(table.c.learners))
    return summed.where(of_year(table, name)).group_by("week", "predicted")


def counts(db: sa.Connection, name: YearId, week: int) -> ShownCounts:
    """Of a week that is published."""
    runs = tables.runs
    query = sa.select(runs.c.shown_counts).where(of_year(runs, name), runs.c.week == week)
    found: ShownCounts = db.execute(query).scalar_one()
    return found


def column(
    name: str, table: sa.FromClause = tables.trust, flags: Mapping[str, Collection[str]] = FLAGS
) -> sa.ColumnElement[Any]:
    """A column of a table of trust, null where it is withheld."""
    for flag, columns in flags.items():
        if name in columns:
            return sa.case((~table.c[flag], table.c[name])).label(name)
    return table.c[name]
