"""What runs have published: writing a week whole, and reading weeks back."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from datetime import datetime
from typing import Any

import msgspec
import pandas as pd
import sqlalchemy as sa

from trustcast import clock
from trustcast.events.batch import YearId
from trustcast.results import (
    TRUST_GUIDES,
    TRUST_KEYS,
    TRUST_VALUES,
    Alert,
    Realised,
    Training,
    WeeklyResult,
)
from trustcast.store import tables
from trustcast.store.database import upsert
from trustcast.store.schema import of_year
from trustcast.store.serialization import column_names, pack_frame, unpack_frame

_FIGURES = (*TRUST_VALUES, *TRUST_GUIDES)


def publish(
    db: sa.Connection,
    name: YearId,
    week: WeeklyResult,
    due_at: datetime,
    seconds: float,
    origin: str,
) -> None:
    key = name._asdict() | {"week": week.week}
    run = {
        "origin": origin,
        "state": "published",
        "error": None,
        "due_at": due_at,
        "finished_at": clock.now(),
        "seconds": seconds,
        "training": asdict(week.training),
        "judged_week": week.judged_week,
        "notes": week.notes,
    }
    insert = upsert(db, tables.runs).values(key | run)
    db.execute(insert.on_conflict_do_update(index_elements=list(key), set_=run))
    frames = {"predictions": week.predictions, **week.memory}
    _insert(db, tables.sheets, key, [{"name": n, "data": pack_frame(f)} for n, f in frames.items()])
    _insert(db, tables.trust, name._asdict(), _trust_rows(week.trust))
    _insert(db, tables.headcounts, key, _headcounts(week.predictions))
    told = {"told": origin != "service"}
    _insert(db, tables.alerts, key | told, [asdict(alert) for alert in week.alerts])


def publish_realised(db: sa.Connection, name: YearId, realised: Realised, version: int) -> None:
    """Publish a closed year's realised view, or replace it after an outcome was corrected."""
    trust, sheets, years = tables.trust, tables.sheets, tables.years
    notes = {"realised_version": version, "realised_notes": realised.notes}
    db.execute(sa.update(years).where(of_year(years, name)).values(notes))
    db.execute(sa.delete(trust).where(of_year(trust, name), trust.c.view == "realised"))
    db.execute(sa.delete(sheets).where(of_year(sheets, name), sheets.c.week == 0))
    _insert(db, trust, name._asdict(), _trust_rows(realised.trust))
    outcomes = {"week": 0, "name": "outcomes", "data": pack_frame(realised.outcomes)}
    _insert(db, sheets, name._asdict(), [outcomes])


def forget(db: sa.Connection, name: YearId) -> None:
    """Delete all that was published for a year."""
    for table in (tables.runs, tables.sheets, tables.trust, tables.headcounts, tables.alerts):
        db.execute(sa.delete(table).where(of_year(table, name)))
    cleared = {"realised_version": None, "realised_notes": None}
    db.execute(sa.update(tables.years).where(of_year(tables.years, name)).values(cleared))


def weeks(db: sa.Connection, name: YearId) -> list[WeeklyResult]:
    """Every published week of a year as the step returned it, less its explanations."""
    runs, sheets = tables.runs, tables.sheets
    frames: defaultdict[int, dict[str, pd.DataFrame]] = defaultdict(dict)
    for each in db.execute(sa.select(sheets).where(of_year(sheets, name), sheets.c.week > 0)):
        wanted = _unexplained(column_names(each.data)) if each.name == "predictions" else None
        frames[each.week][each.name] = unpack_frame(each.data, wanted)
    said = trust(db, name, "live", "revised")
    changes = alerts(db, name)
    published = sa.select(runs).where(of_year(runs, name), runs.c.state == "published")
    return [
        WeeklyResult(
            week=run.week,
            predictions=frames[run.week].pop("predictions"),
            trust=said[said.as_of_week == run.week].reset_index(drop=True),
            training=msgspec.convert(run.training, Training),
            alerts=tuple(alert for alert in changes if alert.week == run.week),
            judged_week=run.judged_week,
            memory=frames[run.week],
            notes=run.notes,
        )
        for run in db.execute(published.order_by(runs.c.week))
    ]


def without_explanations(week: WeeklyResult) -> WeeklyResult:
    return replace(
        week, predictions=week.predictions[_unexplained(week.predictions.columns)].copy()
    )


def _unexplained(columns: Iterable[str]) -> list[str]:
    return [column for column in columns if not column.startswith(("why_", "value_"))]


def realised(db: sa.Connection, name: YearId) -> Realised | None:
    outcomes = sheet(db, name, 0, "outcomes")
    if outcomes is None:
        return None
    notes = db.scalar(sa.select(tables.years.c.realised_notes).where(of_year(tables.years, name)))
    return Realised(trust(db, name, "realised"), outcomes, notes)


def last_run(db: sa.Connection, name: YearId) -> sa.Row[Any] | None:
    """The latest published run."""
    runs = tables.runs
    published = sa.select(runs).where(of_year(runs, name), runs.c.state == "published")
    return db.execute(published.order_by(runs.c.week.desc()).limit(1)).first()


def sheet(
    db: sa.Connection,
    name: YearId,
    week: int,
    title: str = "predictions",
    columns: Sequence[str] | None = None,
) -> pd.DataFrame | None:
    sheets = tables.sheets
    one = (of_year(sheets, name), sheets.c.week == week, sheets.c.name == title)
    data = db.scalar(sa.select(sheets.c.data).where(*one))
    return None if data is None else unpack_frame(data, columns)


def trust(db: sa.Connection, name: YearId, *views: str) -> pd.DataFrame:
    table, columns = tables.trust, [*TRUST_KEYS, *_FIGURES]
    query = sa.select(*(table.c[column] for column in columns))
    query = query.where(of_year(table, name), table.c.view.in_(views))
    rows = db.execute(query.order_by(*table.c["as_of_week", "view", "week", "position"])).all()
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(_FIGURES, float))


def alerts(db: sa.Connection, name: YearId) -> list[Alert]:
    """Every change of an alert, oldest first."""
    table = tables.alerts
    columns = table.c["week", "kind", "scope", "state", "message", "facts"]
    rows = db.execute(sa.select(*columns).where(of_year(table, name)).order_by(table.c.id))
    return [Alert(*row) for row in rows]


def _insert(db: sa.Connection, table: sa.Table, key: dict[str, Any], rows: list[Any]) -> None:
    if rows:
        db.execute(sa.insert(table), [key | row for row in rows])


def _trust_rows(frame: pd.DataFrame) -> list[Any]:
    rows = frame.reindex(columns=[*TRUST_KEYS, *_FIGURES]).assign(
        position=frame.scope.factorize()[0]
    )
    return rows.astype(object).where(rows.notna(), None).to_dict("records")


def _headcounts(predictions: pd.DataFrame) -> list[Any]:
    tenths = (predictions.trust * 10).clip(upper=9).astype(int).rename("tenth")
    counts = predictions.groupby([predictions.predicted, tenths], observed=True).size()
    return counts.reset_index(name="learners").to_dict("records")
