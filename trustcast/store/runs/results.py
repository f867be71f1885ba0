"""What runs have published: writing a week whole, and reading weeks back."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import sqlalchemy as sa

from trustcast import clock, suppression
from trustcast.alerts import ended_with_year
from trustcast.calls import at_risk
from trustcast.events.batch import YearId
from trustcast.results import (
    TRUST_GUIDES,
    TRUST_VALUES,
    Alert,
    Realised,
    WeeklyResult,
)
from trustcast.results.models import MODEL_TRUST
from trustcast.store import frames, tables
from trustcast.store.database import put
from trustcast.store.formats import ARTIFACTS
from trustcast.store.frames import Rows
from trustcast.store.prepared import prepared
from trustcast.store.runs import models, risks, shown
from trustcast.store.runs.stored_week import TRUST_COLUMNS, StoredWeek, WeekRows
from trustcast.store.schema import of_year

_FIGURES = (*TRUST_VALUES, *TRUST_GUIDES)
_BELIEVED = ("live", "revised")
_OF_FEW_WEEKS = ("beliefs", "next_work", at_risk.ARTIFACT)  # a step reads the last week's at most


def publish(
    db: sa.Connection,
    name: YearId,
    week: WeeklyResult,
    due_at: datetime,
    seconds: float,
    origin: str,
    read_until: datetime | None = None,
) -> None:
    key = name._asdict() | {"week": week.week}
    cells, classes = _headcounts(week.predictions), week.trust.scope.unique().tolist()[2:]
    run = {
        "origin": origin,
        "state": "published",
        "error": None,
        "due_at": due_at,
        "finished_at": clock.now(),
        "read_until": read_until or clock.now(),
        "seconds": seconds,
        "training": week.training,
        "shown_counts": suppression.shown_counts(cells, classes),
        "judged_week": week.judged_week,
        "run_state": week.state,
        "firing": week.firing,
    }
    put(db, tables.runs, [key | run])
    sheets = {"predictions": week.predictions, **week.memory}
    _insert(db, tables.run_artifacts, key, [_artifact(*each) for each in sheets.items()])
    counts = [{"predicted": c, "tenth": tenth, "learners": n} for (c, tenth), n in cells.items()]
    _insert(db, tables.headcounts, key, counts)
    _insert_trust(db, name, week.trust)
    risks.insert(db, name, week.week, week.risks)
    models.insert(db, name, week.week, week.models, week.model_trust)
    _insert(db, tables.alerts, key, [asdict(alert) for alert in week.alerts])


def publish_realised(db: sa.Connection, name: YearId, realised: Realised, version: int) -> None:
    """Publish a closed year's realised view, or replace it, and end the year's alerts."""
    trust, artifacts, years = tables.trust, tables.run_artifacts, tables.years
    state = {"realised_version": version, "realised_state": realised.state}
    db.execute(sa.update(years).where(of_year(years, name)).values(state))
    db.execute(sa.delete(trust).where(of_year(trust, name), trust.c.view == "realised"))
    db.execute(sa.delete(artifacts).where(of_year(artifacts, name), artifacts.c.week == 0))
    _insert_trust(db, name, realised.trust)
    risks.forget(db, name)
    risks.insert(db, name, risks.CLOSING, realised.risks)
    models.forget(db, name)
    models.insert_trust(db, name, realised.model_trust)
    _insert(db, artifacts, name._asdict() | {"week": 0}, [_artifact("outcomes", realised.outcomes)])
    end_alerts(db, name, realised.state.weeks[-1])


def end_alerts(db: sa.Connection, name: YearId, last_week: int) -> None:
    ended = ended_with_year(alerts(db, name), last_week)
    _insert(db, tables.alerts, name._asdict(), [asdict(each) for each in ended])


def forget(db: sa.Connection, name: YearId, first_week: int = 0, up_to: int = 2**31 - 1) -> None:
    """Delete a year's runs between two weeks, what they published, and its realised view."""
    for table in (tables.runs, tables.run_sources, tables.headcounts, tables.alerts):
        db.execute(
            sa.delete(table).where(of_year(table, name), table.c.week.between(first_week, up_to))
        )
    artifacts, trust = tables.run_artifacts, tables.trust
    gone = artifacts.c.week.between(first_week, up_to) | (artifacts.c.week == 0)
    db.execute(sa.delete(artifacts).where(of_year(artifacts, name), gone))
    gone = trust.c.as_of_week.between(first_week, up_to) | (trust.c.view == "realised")
    db.execute(sa.delete(trust).where(of_year(trust, name), gone))
    risks.forget(db, name, first_week, up_to)
    models.forget(db, name, first_week, up_to)
    db.execute(sa.delete(tables.year_contacts).where(of_year(tables.year_contacts, name)))
    cleared = {"realised_version": None, "realised_state": None}
    db.execute(sa.update(tables.years).where(of_year(tables.years, name)).values(cleared))


def weeks(db: sa.Connection, name: YearId, *, on_demand: bool = False) -> list[WeeklyResult]:
    """Every published week of a year as the step returned it, less its explanations.

    With `on_demand` far less is read, and the weeks last only as long as the connection.
    """
    predictions, memory = _artifacts(db, name, _OF_FEW_WEEKS if on_demand else ())
    risk_rows = risks.rows_by_run(db, name, revised=not on_demand)
    figures = {} if on_demand else _believed_rows(db, name)

    def whole(
        loaded: Mapping[int, Rows], read: Callable[..., Mapping[int, Rows]], week: int
    ) -> Rows:
        return (read(db, name, week) if on_demand else loaded)[week]

    model_runs = models.by_week(db, name)
    model_trust = _by_run(models.rows(db, name, *_BELIEVED) if model_runs else (), MODEL_TRUST)
    changes = [alert for alert in alerts(db, name) if not alert.ended_with_year]
    return [
        StoredWeek.of(
            week,
            judged_week,
            tuple(alert for alert in changes if alert.week == week),
            model_runs.get(week, {}),
            WeekRows(
                texts,
                predictions[week],
                risk_rows[week],
                memory[week],
                partial(whole, figures, _believed_rows, week),
                partial(whole, risk_rows, risks.rows_by_run, week),
                model_trust[week],
            ),
        )
        for week, judged_week, *texts in _published(db, name)
    ]


@prepared
def _published(name: YearId) -> sa.Executable:
    runs = tables.runs
    documents = (sa.cast(each, sa.Text) for each in runs.c["training", "run_state", "firing"])
    query = sa.select(runs.c.week, runs.c.judged_week, *documents).order_by(runs.c.week)
    return query.where(of_year(runs, name), runs.c.state == "published")


def _artifacts(
    db: sa.Connection, name: YearId, unread: tuple[str, ...]
) -> tuple[dict[int, pa.Table], Mapping[int, Mapping[str, Callable[[], pa.Table]]]]:
    """Each week's predictions, and a function for each table of its memory."""
    predictions = {}
    memory = defaultdict[int, dict[str, Callable[[], pa.Table]]](dict)
    for week, title, data in _weekly_artifacts(db, name, unread=unread):
        if title == "predictions":
            predictions[week] = ARTIFACTS[title].unpack(data, _unexplained)
        elif data is None:
            memory[week][title] = partial(artifact, db, name, week, title)
        else:
            memory[week][title] = partial(ARTIFACTS[title].unpack, data)
    return predictions, memory


@prepared
def _weekly_artifacts(name: YearId, *, unread: tuple[str, ...]) -> sa.Executable:
    columns = tables.run_artifacts.c
    wanted = sa.case((columns.name.not_in(unread), columns.data))
    query = sa.select(columns.week, columns.name, wanted).where(columns.week > 0)
    return query.where(of_year(tables.run_artifacts, name)).execution_options(yield_per=10)


def _believed_rows(db: sa.Connection, name: YearId, week: int | None = None) -> Mapping[int, Rows]:
    return _by_run(_trust_rows(db, name, week, views=_BELIEVED).all(), TRUST_COLUMNS)


def _by_run(rows: Iterable[Sequence[Any]], columns: Sequence[str]) -> Mapping[int, Rows]:
    found, run = defaultdict(list), columns.index("as_of_week")
    for row in rows:
        found[row[run]].append(row)
    return found


def without_explanations(week: WeeklyResult) -> WeeklyResult:
    return replace(
        week, predictions=week.predictions[_unexplained(week.predictions.columns)].copy()
    )


def _unexplained(columns: Iterable[str]) -> list[str]:
    return [column for column in columns if not column.startswith(("why_", "value_", "reason_"))]


def realised(db: sa.Connection, name: YearId) -> Realised | None:
    outcomes = sheet(db, name, 0, "outcomes")
    if outcomes is None:
        return None
    state = db.scalar(sa.select(tables.years.c.realised_state).where(of_year(tables.years, name)))
    closing = risks.frame(risks.rows_by_run(db, name, risks.CLOSING)[risks.CLOSING])
    by_model = models.trust(db, name, "realised")
    return Realised(trust(db, name, "realised"), outcomes, state, closing, by_model)


def last_run(db: sa.Connection, name: YearId) -> sa.Row[Any] | None:
    """The latest published run."""
    return _last_run(db, name).first()


@prepared
def _last_run(name: YearId) -> sa.Executable:
    runs = tables.runs
    published = sa.select(runs).where(of_year(runs, name), runs.c.state == "published")
    return published.order_by(runs.c.week.desc()).limit(1)


def artifact(
    db: sa.Connection,
    name: YearId,
    week: int,
    title: str = "predictions",
    columns: Sequence[str] | None = None,
) -> pa.Table | None:
    data = _artifact_data(db, name, week, title).scalar()
    return None if data is None else ARTIFACTS[title].unpack(data, columns)


@prepared
def _artifact_data(name: YearId, week: int, title: str) -> sa.Executable:
    return sa.select(tables.run_artifacts.c.data).filter_by(**name._asdict(), week=week, name=title)


def sheet(
    db: sa.Connection,
    name: YearId,
    week: int,
    title: str = "predictions",
    columns: Sequence[str] | None = None,
) -> pd.DataFrame | None:
    """An artifact as a data frame."""
    table = artifact(db, name, week, title, columns)
    return None if table is None else table.to_pandas(use_threads=False)


def add_sheet(db: sa.Connection, name: YearId, week: int, title: str, frame: pd.DataFrame) -> None:
    """To a published week that lacks it."""
    _insert(db, tables.run_artifacts, name._asdict() | {"week": week}, [_artifact(title, frame)])


def trust(db: sa.Connection, name: YearId, *views: str, withhold: bool = False) -> pd.DataFrame:
    """With `withhold`, what the rule on small numbers withholds is NaN."""
    rows = _trust_rows(db, name, None, views=views, withhold=withhold).all()
    return frames.of(rows, TRUST_COLUMNS, _FIGURES)


@prepared
def _trust_rows(
    name: YearId, run_week: int | None, *, views: tuple[str, ...], withhold: bool = False
) -> sa.Executable:
    table = tables.trust
    query = sa.select(*(shown.column(c) if withhold else table.c[c] for c in TRUST_COLUMNS))
    query = query.where(of_year(table, name), table.c.view.in_(views))
    query = query if run_week is None else query.where(table.c.as_of_week == run_week)
    return query.order_by(*table.c["as_of_week", "view", "week", "position"])


def alerts(db: sa.Connection, name: YearId) -> list[Alert]:
    """Every change of an alert, oldest first."""
    return [Alert(*row) for row in _alerts(db, name)]


@prepared
def _alerts(name: YearId) -> sa.Executable:
    table = tables.alerts
    columns = table.c["week", "kind", "scope", "state", "message", "facts"]
    return sa.select(*columns).where(of_year(table, name)).order_by(table.c.id)


def _artifact(name: str, frame: pd.DataFrame) -> dict[str, Any]:
    return {"name": name, "data": ARTIFACTS[name].pack_frame(frame)}


def _insert(db: sa.Connection, table: sa.Table, key: dict[str, Any], rows: list[Any]) -> None:
    if rows:
        db.execute(sa.insert(table), [key | row for row in rows])


def _insert_trust(db: sa.Connection, name: YearId, frame: pd.DataFrame) -> None:
    """With what is withheld of each row, which depends on the stored headcounts of its week."""
    rows = frame.reindex(columns=list(TRUST_COLUMNS))
    rows = rows.assign(position=rows.scope.factorize()[0])
    flags = suppression.trust_flags(rows, shown.predicted(db, name))
    _insert(db, tables.trust, {}, frames.records(name._asdict(), rows, flags))


def _headcounts(predictions: pd.DataFrame) -> dict[Any, int]:
    """By predicted class and tenth of trust."""
    tenths = np.minimum(predictions.trust.to_numpy() * 10, 9).astype(int)
    return Counter(zip(predictions.predicted.tolist(), tenths.tolist(), strict=True))
