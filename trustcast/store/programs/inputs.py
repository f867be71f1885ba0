"""Each year's published tallies, cached in one row so that pooling reads little."""

from collections.abc import Collection, Iterable, Mapping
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
from trustcast.store.prepared import Result, prepared
from trustcast.store.runs.provenance import BY_SERVICE
from trustcast.store.runs.risks import CLOSING
from trustcast.store.schema import of_year
from trustcast.store.tables import course_tallies, revisions, risk_trust, runs, trust, years
from trustcast.suppression import FLAGS, RISK_FLAGS

_ARRAYS = [each.name for each in fields(CourseTallies) if each.name != "name"]
_TRUST = trust.c[*TRUST_KEYS, "accuracy_low", *FLAGS]
_RISKS = risk_trust.c[*TRUST_KEYS, *RISK_FIGURES, *RISK_FLAGS]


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
    details, weeks, realised = _summary(db, name).one()
    found = [Run(*row) for row in _runs(db, name)]
    last = found[-1].week
    classes, risks = _trust(db, name, last), _risks(db, name, last)
    published = Published(found, _table(classes, _TRUST), _table(risks, _RISKS), realised)
    return CourseTallies.of(name, Course.of(details).calendar, weeks, published)


@prepared
def _summary(name: YearId) -> sa.Executable:
    return sa.select(*years.c["details", "weeks", "realised_state"]).where(of_year(years, name))


@prepared
def _runs(name: YearId) -> sa.Executable:
    query = sa.select(*runs.c["week", "run_state", "firing"]).order_by(runs.c.week)
    return query.where(of_year(runs, name), *BY_SERVICE)


@prepared
def _trust(name: YearId, last_week: int) -> sa.Executable:
    query = sa.select(*_TRUST).where(_needed(trust, name, last_week))
    return query.order_by(trust.c.week, trust.c.position)


@prepared
def _risks(name: YearId, last_week: int) -> sa.Executable:
    query = sa.select(*_RISKS).where(_needed(risk_trust, name, last_week))
    return query.order_by(risk_trust.c.run_week == CLOSING, risk_trust.c.run_week)


def _needed(table: sa.Table, name: YearId, last_week: int) -> sa.ColumnElement[bool]:
    return of_year(table, name) & ((table.c.view != "revised") | (table.c.as_of_week == last_week))


def _table(rows: Result, columns: Iterable[sa.ColumnElement[Any]]) -> Table:
    floats = [each.name for each in columns if isinstance(each.type, sa.Float)]
    return frames.columns(rows.all(), [each.name for each in columns], floats)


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
