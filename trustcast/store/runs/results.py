"""What runs have published: writing a week whole, and reading weeks back."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from datetime import datetime
from typing import Any

import pandas as pd
import sqlalchemy as sa

from trustcast import clock, suppression
from trustcast.alerts import ended_with_year
from trustcast.events.batch import YearId
from trustcast.results import (
    TRUST_GUIDES,
    TRUST_KEYS,
    TRUST_VALUES,
    Alert,
    Realised,
    WeeklyResult,
)
from trustcast.results.risks import no_risks
from trustcast.store import tables
from trustcast.store.database import upsert
from trustcast.store.formats import ARTIFACTS
from trustcast.store.runs import models, risks, shown
from trustcast.store.schema import of_year

_FIGURES = (*TRUST_VALUES, *TRUST_GUIDES)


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
    insert = upsert(db, tables.runs).values(key | run)
    db.execute(insert.on_conflict_do_update(index_elements=list(key), set_=run))
    frames = {"predictions": week.predictions, **week.memory}
    _insert(db, tables.run_artifacts, key, [_artifact(*each) for each in frames.items()])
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
    ended = ended_with_year(alerts(db, name), realised.state.weeks[-1])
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
    cleared = {"realised_version": None, "realised_state": None}
    db.execute(sa.update(tables.years).where(of_year(tables.years, name)).values(cleared))


def weeks(db: sa.Connection, name: YearId) -> list[WeeklyResult]:
    """Every published week of a year as the step returned it, less its explanations."""
    runs, artifacts = tables.runs, tables.run_artifacts
    frames: defaultdict[int, dict[str, pd.DataFrame]] = defaultdict(dict)
    for each in db.execute(
        sa.select(artifacts).where(of_year(artifacts, name), artifacts.c.week > 0)
    ):
        stored = ARTIFACTS[each.name]
        wanted = _unexplained(stored.column_names(each.data))
        frames[each.week][each.name] = stored.unpack_frame(each.data, wanted)
    figures, risk_tables = trust(db, name, "live", "revised"), risks.by_run(db, name)
    model_runs, model_trust = models.by_week(db, name), models.trust(db, name, "live", "revised")
    changes = [alert for alert in alerts(db, name) if not alert.ended_with_year]
    published = sa.select(runs).where(of_year(runs, name), runs.c.state == "published")
    return [
        WeeklyResult(
            week=run.week,
            predictions=frames[run.week].pop("predictions"),
            trust=figures[figures.as_of_week == run.week].reset_index(drop=True),
            training=run.training,
            alerts=tuple(alert for alert in changes if alert.week == run.week),
            judged_week=run.judged_week,
            memory=frames[run.week],
            state=run.run_state,
            firing=run.firing,
            risks=risk_tables[run.week] if run.week in risk_tables else no_risks(),
            models=model_runs.get(run.week, {}),
            model_trust=model_trust[model_trust.as_of_week == run.week].reset_index(drop=True),
        )
        for run in db.execute(published.order_by(runs.c.week))
    ]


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
    closing = risks.by_run(db, name, risks.CLOSING).get(risks.CLOSING, no_risks())
    by_model = models.trust(db, name, "realised")
    return Realised(trust(db, name, "realised"), outcomes, state, closing, by_model)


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
    artifacts = tables.run_artifacts
    one = (of_year(artifacts, name), artifacts.c.week == week, artifacts.c.name == title)
    data = db.scalar(sa.select(artifacts.c.data).where(*one))
    return None if data is None else ARTIFACTS[title].unpack_frame(data, columns)


def trust(db: sa.Connection, name: YearId, *views: str, withhold: bool = False) -> pd.DataFrame:
    """With `withhold`, what the rule on small numbers withholds is NaN."""
    table, columns = tables.trust, [*TRUST_KEYS, *_FIGURES]
    query = sa.select(*(shown.column(each) if withhold else table.c[each] for each in columns))
    query = query.where(of_year(table, name), table.c.view.in_(views))
    rows = db.execute(query.order_by(*table.c["as_of_week", "view", "week", "position"])).all()
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(_FIGURES, float))


def alerts(db: sa.Connection, name: YearId) -> list[Alert]:
    """Every change of an alert, oldest first."""
    table = tables.alerts
    columns = table.c["week", "kind", "scope", "state", "message", "facts"]
    rows = db.execute(sa.select(*columns).where(of_year(table, name)).order_by(table.c.id))
    return [Alert(*row) for row in rows]


def _artifact(name: str, frame: pd.DataFrame) -> dict[str, Any]:
    return {"name": name, "data": ARTIFACTS[name].pack_frame(frame)}


def _insert(db: sa.Connection, table: sa.Table, key: dict[str, Any], rows: list[Any]) -> None:
    if rows:
        db.execute(sa.insert(table), [key | row for row in rows])


def _insert_trust(db: sa.Connection, name: YearId, frame: pd.DataFrame) -> None:
    """With what is withheld of each row, which depends on the stored headcounts of its week."""
    rows = frame.reindex(columns=[*TRUST_KEYS, *_FIGURES]).reset_index(drop=True)
    rows = rows.assign(position=rows.scope.factorize()[0])
    rows = rows.join(suppression.trust_flags(rows, shown.predicted(db, name)))
    records = rows.astype(object).where(rows.notna(), None).to_dict("records")
    _insert(db, tables.trust, name._asdict(), records)


def _headcounts(predictions: pd.DataFrame) -> dict[Any, int]:
    """By predicted class and tenth of trust."""
    tenths = (predictions.trust * 10).clip(upper=9).astype(int).rename("tenth")
    counts = predictions.groupby([predictions.predicted, tenths], observed=True).size()
    return counts.to_dict()
