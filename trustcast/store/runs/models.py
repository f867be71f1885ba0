"""The stored runs and trust of a school's own models, and of ours beside them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
import sqlalchemy as sa

from trustcast import suppression
from trustcast.events.batch import YearId
from trustcast.results import TRUST_VALUES, Alert
from trustcast.results.models import MODEL_TRUST, ModelRun
from trustcast.store import frames
from trustcast.store.frames import Rows
from trustcast.store.prepared import prepared
from trustcast.store.schema import of_year
from trustcast.store.tables import model_runs, model_trust

Runs = dict[str, ModelRun]  # by model
_FLAGS = ("level_withheld", "accuracy_withheld")


def insert(db: sa.Connection, name: YearId, week: int, models: Runs, rows: pd.DataFrame) -> None:
    if models:
        key = name._asdict() | {"week": week}
        db.execute(sa.insert(model_runs), [key | {"model": m, "run": r} for m, r in models.items()])
        insert_trust(db, name, rows)


def insert_trust(db: sa.Connection, name: YearId, rows: pd.DataFrame) -> None:
    if len(rows):
        flags = suppression.model_flags(rows, by_week(db, name))[list(_FLAGS)]
        rows = rows.assign(position=range(len(rows)))
        db.execute(sa.insert(model_trust), frames.records(name._asdict(), rows, flags))


def forget(db: sa.Connection, name: YearId, first_week: int = 0, up_to: int = 0) -> None:
    """Delete the realised view, and the runs between two weeks."""
    between = model_runs.c.week.between(first_week, up_to)
    db.execute(sa.delete(model_runs).where(of_year(model_runs, name), between))
    gone = model_trust.c.as_of_week.between(first_week, up_to) | (model_trust.c.view == "realised")
    db.execute(sa.delete(model_trust).where(of_year(model_trust, name), gone))


def by_week(db: sa.Connection, name: YearId) -> dict[int, Runs]:
    """Oldest first, with nothing withheld."""
    found: defaultdict[int, Runs] = defaultdict(dict)
    for week, model, run in _runs(db, name):
        found[week][model] = run
    return dict(found)


@prepared
def _runs(name: YearId) -> sa.Executable:
    query = sa.select(*model_runs.c["week", "model", "run"]).where(of_year(model_runs, name))
    return query.order_by("week", "model")


def trust(db: sa.Connection, name: YearId, *views: str, withhold: bool = False) -> pd.DataFrame:
    found = _frame(db, _trust_query(name, views).add_columns(*model_trust.c[_FLAGS]))
    return (suppression.shown_model_trust(found) if withhold else found)[list(MODEL_TRUST)]


def rows(db: sa.Connection, name: YearId, *views: str) -> Rows:
    """With the columns MODEL_TRUST, and nothing withheld."""
    return db.execute(_trust_query(name, views)).all()


def _trust_query(name: YearId, views: Sequence[str]) -> sa.Select[Any]:
    table = model_trust
    query = sa.select(*table.c[MODEL_TRUST]).where(of_year(table, name), table.c.view.in_(views))
    return query.order_by(table.c.view == "realised", table.c.as_of_week, table.c.position)


def watched_alerts(db: sa.Connection, name: YearId, last_week: int) -> list[Alert]:
    """The last state of each alert about a watched model, under the scope `<scope> (<model>)`.

    One that was firing when its model ceased to be watched is left out.
    """
    weeks, last = by_week(db, name), {}
    for week, models in weeks.items():
        for model, run in models.items():
            ended = [alert for alert in run.alerts if alert.state == "resolved"]
            for alert in () if run.served else (*ended, *run.firing):
                stale = alert.state == "firing" and week != last_week
                scope = f"{alert.scope} ({model})"
                last[scope] = None if stale else replace(alert, scope=scope)
    return list(filter(None, last.values()))


def _frame(db: sa.Connection, query: sa.Select[Any]) -> pd.DataFrame:
    found = frames.of(db.execute(query).all(), query.selected_columns.keys(), TRUST_VALUES)
    return found.astype(dict.fromkeys(_FLAGS, bool))
