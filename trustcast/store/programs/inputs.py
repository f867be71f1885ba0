"""Each year's published tallies, cached in one row so that pooling reads little."""

from collections.abc import Collection, Mapping
from dataclasses import fields
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from trustcast.course.definition import Course
from trustcast.events.batch import YearId
from trustcast.programs.course_tallies import RISK_FIGURES, CourseTallies, Published, Run, Table
from trustcast.results import TRUST_KEYS
from trustcast.store import frames
from trustcast.store.database import put
from trustcast.store.formats import COURSE_TALLIES
from trustcast.store.runs.provenance import BY_SERVICE
from trustcast.store.runs.risks import CLOSING
from trustcast.store.schema import YEAR, of_year
from trustcast.store.tables import course_tallies, revisions, risk_trust, runs, trust, years
from trustcast.suppression import FLAGS, RISK_FLAGS

_ARRAYS = [each.name for each in fields(CourseTallies) if each.name != "name"]


def _rows_needed(table: sa.Table, *columns: str) -> sa.Select[Any]:
    needed = (table.c.view != "revised") | (table.c.as_of_week == sa.bindparam("last_week"))
    return sa.select(*table.c[*TRUST_KEYS, *columns]).where(of_year(table, YEAR), needed)


_TRUST = _rows_needed(trust, "accuracy_low", *FLAGS).order_by(trust.c.week, trust.c.position)
_RISKS = _rows_needed(risk_trust, *RISK_FIGURES, *RISK_FLAGS).order_by(
    risk_trust.c.run_week == CLOSING, risk_trust.c.run_week
)


def fingerprints(db: sa.Connection, ended_after: datetime) -> dict[YearId, str]:
    """For each year that the service has run, a text that changes with its results."""
    keys = runs.c["course", "year"]
    totals = (sa.func.count(), sa.func.max(runs.c.week), sa.func.max(runs.c.finished_at))
    state = years.c["starts_at", "weeks", "realised_version"]
    revised = sa.select(sa.func.max(revisions.c.id)).where(
        revisions.c.course == runs.c.course,
        revisions.c.year == runs.c.year,
        revisions.c.published_at.is_not(None),
    )
    query = (
        sa.select(*keys, *totals, *state, revised.scalar_subquery())
        .join(years, (years.c.course == runs.c.course) & (years.c.year == runs.c.year))
        .where(*BY_SERVICE, years.c.details.is_not(None), years.c.ends_at >= ended_after)
        .group_by(*keys, *state)
    )
    return {
        YearId(course, year): " ".join(map(str, [COURSE_TALLIES.version, *rest]))
        for course, year, *rest in db.execute(query)
    }


def cached(db: sa.Connection, wanted: Mapping[YearId, str]) -> dict[YearId, CourseTallies]:
    """Those that are in the cache under these fingerprints."""
    found = {}
    for row in db.execute(sa.select(course_tallies).execution_options(yield_per=100)):
        name = YearId(row.course, row.year)
        if name in wanted and row.fingerprint == wanted[name]:
            found[name] = _unpack(name, row.data)
    return found


def read(db: sa.Connection, name: YearId) -> CourseTallies:
    """From the year's runs. It reads no event and no prediction."""
    summary = sa.select(*years.c["details", "weeks", "realised_state"]).where(of_year(years, name))
    details, weeks, realised = db.execute(summary).one()
    query = sa.select(*runs.c["week", "run_state", "firing"]).where(
        of_year(runs, name), *BY_SERVICE
    )
    found = [Run(*row) for row in db.execute(query.order_by(runs.c.week))]
    last = found[-1].week
    published = Published(
        found,
        _table(db, _TRUST, name, last),
        _table(db, _RISKS, name, last),
        realised,
    )
    return CourseTallies.of(name, Course.of(details).calendar, weeks, published)


def _table(db: sa.Connection, query: sa.Select[Any], name: YearId, last_week: int) -> Table:
    columns = query.selected_columns
    rows = db.execute(query, name._asdict() | {"last_week": last_week}).all()
    floats = [each.name for each in columns if isinstance(each.type, sa.Float)]
    return frames.columns(rows, columns.keys(), floats)


def save(
    db: sa.Connection, courses: Collection[CourseTallies], fingerprints: Mapping[YearId, str]
) -> None:
    rows = [
        each.name._asdict() | {"fingerprint": fingerprints[each.name], "data": _pack(each)}
        for each in sorted(courses, key=lambda each: each.name)
    ]
    put(db, course_tallies, rows)


def keep_only(db: sa.Connection, names: Collection[YearId]) -> None:
    for row in db.execute(sa.select(*course_tallies.c["course", "year"])).all():
        if (name := YearId(*row)) not in names:
            db.execute(sa.delete(course_tallies).where(of_year(course_tallies, name)))


def inherited_weeks(db: sa.Connection) -> dict[YearId, int]:
    """For each year, the last week that was published before the store had programs."""
    rows = db.execute(sa.select(*course_tallies.c["course", "year", "inherited_weeks"]))
    return {YearId(course, year): week for course, year, week in rows}


def _pack(tallies: CourseTallies) -> bytes:
    arrays = [np.asarray(getattr(tallies, name), float) for name in _ARRAYS]
    shapes, values = [each.shape for each in arrays], [each.ravel() for each in arrays]
    return COURSE_TALLIES.pack(pa.table({"name": _ARRAYS, "shape": shapes, "values": values}))


def _unpack(name: YearId, data: bytes) -> CourseTallies:
    table = COURSE_TALLIES.unpack(data)
    parts: dict[str, Any] = {}
    for field, shape, values in zip(*table.columns, strict=True):
        array = values.values.to_numpy().reshape(shape.as_py())
        parts[field.as_py()] = array if array.ndim else int(array)
    return CourseTallies(name, **parts)
