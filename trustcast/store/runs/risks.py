"""The stored trust in the two risks."""

from typing import Any

import pandas as pd
import sqlalchemy as sa

from trustcast import suppression
from trustcast.events.batch import YearId
from trustcast.results.risks import RISK_TABLE, RISK_TOTALS, RISK_VALUES
from trustcast.store.schema import of_year
from trustcast.store.tables import risk_trust

CLOSING = 0  # in place of a run's week, for the rows that the year's closing published


def insert(db: sa.Connection, name: YearId, run_week: int, rows: pd.DataFrame) -> None:
    if len(rows):
        rows = rows.join(suppression.risk_flags(rows)).assign(run_week=run_week, **name._asdict())
        records: list[Any] = rows.astype(object).where(rows.notna(), None).to_dict("records")
        db.execute(sa.insert(risk_trust), records)


def forget(db: sa.Connection, name: YearId, first_week: int = 0, up_to: int = 0) -> None:
    """Delete what the closing published, and the runs between two weeks."""
    week = risk_trust.c.run_week
    gone = week.between(first_week, up_to) | (week == CLOSING)
    db.execute(sa.delete(risk_trust).where(of_year(risk_trust, name), gone))


def by_run(db: sa.Connection, name: YearId, *run_weeks: int) -> dict[int, pd.DataFrame]:
    """The table of each run, or of some, oldest first and with nothing withheld."""
    week = risk_trust.c.run_week
    query = sa.select(week, *risk_trust.c[RISK_TABLE]).where(of_year(risk_trust, name))
    if run_weeks:
        query = query.where(week.in_(run_weeks))
    realised = risk_trust.c.view == "realised"
    order = (week == CLOSING, week, risk_trust.c.scope.desc(), realised, risk_trust.c.week)
    rows = pd.DataFrame(db.execute(query.order_by(*order)).all(), columns=["run", *RISK_TABLE])
    rows = rows.astype(dict.fromkeys((*RISK_VALUES, *RISK_TOTALS), float))
    runs = rows.pop("run")
    return {run: rows[runs == run].reset_index(drop=True) for run in runs.unique().tolist()}
