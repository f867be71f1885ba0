"""The risks of the learners whom a served outside model missed. They have no prediction."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pandas as pd
import sqlalchemy as sa

from trustcast.events.batch import YearId
from trustcast.results.risks import MISSED
from trustcast.store.formats import ARTIFACTS
from trustcast.store.runs import results
from trustcast.store.schema import of_years
from trustcast.store.tables import run_artifacts


def with_predicted(
    db: sa.Connection, name: YearId, week: int, columns: Sequence[str]
) -> pd.DataFrame:
    """A row for everyone in a week. A missed learner's is empty but for the risks and reasons."""
    sheets = results.sheet(db, name, week, columns=columns), results.sheet(db, name, week, MISSED)
    found = [each for each in sheets if each is not None and len(each)] or [pd.DataFrame()]
    return pd.concat(found, ignore_index=True).reindex(columns=list(columns))


def of_learners(
    db: sa.Connection, weeks: Mapping[YearId, int], learners: Collection[str]
) -> dict[tuple[YearId, str], dict[str, Any]]:
    """By year and learner, the rows of those who were missed in the week given for each year."""
    stored, found = run_artifacts.c, {}
    wanted = (of_years(run_artifacts, weeks), stored.week.in_(set(weeks.values())))
    query = sa.select(stored.course, stored.year, stored.week, stored.data).filter_by(name=MISSED)
    for course, year, week, data in db.execute(query.where(*wanted)):
        if week != weeks[YearId(course, year)]:
            continue
        rows = ARTIFACTS[MISSED].unpack_frame(data)
        for row in rows[rows.learner.isin(learners)].to_dict("records"):
            found[YearId(course, year), row["learner"]] = {str(k): v for k, v in row.items()}
    return found
