"""One learner's year: each week's prediction, and their work. Teacher and learner both see it."""

import math
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from service import explanations
from service.pages.year_status import YearStatus
from trustcast import clock
from trustcast.events.batch import EVERY_YEAR
from trustcast.results import PREDICTION_COLUMNS
from trustcast.state import CourseYear
from trustcast.store.events import blocks
from trustcast.store.formats import ARTIFACTS
from trustcast.store.schema import of_year
from trustcast.store.tables import run_artifacts


class Work(NamedTuple):
    title: str
    share: float  # of the final grade
    due: date
    state: str
    mark: float | None  # on the course's scale


def describe(
    db: sa.Connection, year: YearStatus, learner: str, explanation: str | None, *, own: bool
) -> dict[str, Any]:
    """What their page shows, for the last week in which they were predicted."""
    weeks = _history(db, year, learner)
    case = explanations.load(db, year.name, learner, weeks[-1]["week"], own=own) if weeks else None
    needed = explanations.ALL["needed"]
    still_open = case and year.phase == "running" and needed.possible(case)
    return {
        "year": year,
        "weeks": weeks,
        "case": case,
        "why": case and explanations.panel(case, explanation),
        "needed": needed.render(case) if case and still_open else None,
        "work": _work(db, year, learner),
    }


def _history(db: sa.Connection, year: YearStatus, learner: str) -> list[dict[str, Any]]:
    """Their prediction in each week that has one."""
    own = (of_year(run_artifacts, year.name), run_artifacts.c.name == "predictions")
    query = sa.select(*run_artifacts.c["week", "data"]).where(*own).order_by(run_artifacts.c.week)
    said = []
    for week, data in db.execute(query.execution_options(yield_per=1)):
        sheet = ARTIFACTS["predictions"].unpack(data, ["learner", "predicted", *PREDICTION_COLUMNS])
        if sheet.num_rows and (row := pc.index(sheet["learner"], learner).as_py()) >= 0:
            said.append(sheet.slice(row, 1).to_pylist()[0] | {"week": week})
    return said


def _work(db: sa.Connection, year: YearStatus, learner: str) -> list[Work]:
    """Each assessment as it stands today, in the order in which they fall due."""
    records = [
        table.filter(pc.fill_null(pc.equal(table["learner"], learner), True))
        for name in (year.name, EVERY_YEAR)
        for table in blocks.tables(db, name, "records")
    ]
    alone = CourseYear(year.name, pa.concat_tables(records), (), year.options)
    now = alone.as_of(alone.calendar.day(clock.now()))
    if not len(now.learners):
        return []
    marks = now.mark[0] * alone.grading.scale
    states = np.select(
        [now.excused[0], ~np.isnan(marks), ~np.isnan(now.handed_in[0]), now.due[0] < now.day],
        ["excused", "marked", "handed in", "overdue"],
        "to come",
    )
    return [
        Work(
            now.titles[j],
            now.share[0, j],
            alone.calendar.start + timedelta(days=math.floor(now.due[0, j])),
            str(states[j]),
            marks[j] if states[j] == "marked" else None,
        )
        for j in np.argsort(now.due[0], kind="stable")
    ]
