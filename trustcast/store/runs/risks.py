"""The stored trust in the two risks."""

from collections import defaultdict
from collections.abc import Mapping

import msgspec
import pandas as pd
import sqlalchemy as sa

from trustcast import suppression
from trustcast.events.batch import YearId
from trustcast.results.risks import RISK_TABLE, RISK_TOTALS, RISK_VALUES, standing
from trustcast.store import frames
from trustcast.store.frames import Rows
from trustcast.store.prepared import prepared
from trustcast.store.schema import of_year
from trustcast.store.tables import risk_trust

CLOSING = 0  # in place of a run's week, for the rows that the year's closing published


class RiskFigures(msgspec.Struct, frozen=True):
    """One risk in one week and view. None is undefined or withheld."""

    view: str
    week: int
    scope: str
    n: float | None
    n_low: float | None
    n_high: float | None
    level: float | None
    level_low: float | None
    level_high: float | None
    accuracy: float | None
    accuracy_low: float | None
    accuracy_high: float | None
    precision: float | None
    by_result: bool
    count_withheld: bool
    accuracy_withheld: bool


def insert(db: sa.Connection, name: YearId, run_week: int, rows: pd.DataFrame) -> None:
    if len(rows):
        key = name._asdict() | {"run_week": run_week}
        db.execute(sa.insert(risk_trust), frames.records(key, rows, suppression.risk_flags(rows)))


def forget(db: sa.Connection, name: YearId, first_week: int = 0, up_to: int = 0) -> None:
    """Delete what the closing published, and the runs between two weeks."""
    week = risk_trust.c.run_week
    gone = week.between(first_week, up_to) | (week == CLOSING)
    db.execute(sa.delete(risk_trust).where(of_year(risk_trust, name), gone))


def rows_by_run(
    db: sa.Connection, name: YearId, run_week: int | None = None, *, revised: bool = True
) -> Mapping[int, Rows]:
    """The rows of each run, or of one, oldest first and with nothing withheld."""
    found = defaultdict(list)
    for row in _rows(db, name, run_week, revised=revised).all():
        found[row[0]].append(row[1:])
    return found


@prepared
def _rows(name: YearId, run_week: int | None, *, revised: bool) -> sa.Executable:
    week, view = risk_trust.c["run_week", "view"]
    query = sa.select(week, *risk_trust.c[RISK_TABLE]).where(of_year(risk_trust, name))
    if run_week is not None:
        query = query.where(week == run_week)
    if not revised:
        query = query.where(view != "revised")
    scope = risk_trust.c.scope.desc()
    return query.order_by(week == CLOSING, week, scope, view == "realised", risk_trust.c.week)


def frame(rows: Rows) -> pd.DataFrame:
    return frames.of(rows, RISK_TABLE, (*RISK_VALUES, *RISK_TOTALS))


def table(db: sa.Connection, name: YearId) -> pd.DataFrame:
    """All of a year's rows that stand, with nothing withheld."""
    return standing([frame([row for run in rows_by_run(db, name).values() for row in run])])


def shared_error(db: sa.Connection, name: YearId, week: int) -> float:
    """The standard deviation of the error that a run's risks of not passing share, in log-odds."""
    return _shared_error(db, name, week).scalar() or 0


@prepared
def _shared_error(name: YearId, week: int) -> sa.Executable:
    live = {"run_week": week, "week": week, "scope": "not_pass", **name._asdict()}
    return sa.select(risk_trust.c.sd).filter_by(**live)
