"""Every alert that fires now, of courses, outside models and programs, in a few queries."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from trustcast import clock
from trustcast.events.batch import YearId
from trustcast.results.notices import CourseNotice, Notice, ProgramNotice
from trustcast.store import overview
from trustcast.store.tables import model_runs, programs, runs


def everywhere(db: sa.Connection, courses: Collection[str] | None = None) -> list[Notice]:
    """`courses` does not narrow the programs."""
    return [*of_programs(db), *of_courses(db, courses)]


def of_courses(db: sa.Connection, courses: Collection[str] | None = None) -> list[CourseNotice]:
    """Of the open years that the service publishes."""
    states = overview.years(db, overview.Selection(courses=courses, closing_after=clock.now()))
    weeks = {
        name: state.run.week
        for name, state in states.items()
        if state.run and state.run.origin == "service" and not state.year.history
    }
    found = [CourseNotice(name, weeks[name], x) for name in weeks for x in states[name].firing]
    for row in db.execute(_last_model_runs(courses)):
        if (name := YearId(row.course, row.year)) in weeks and not row.run.served:
            found += [CourseNotice(name, row.week, alert) for alert in row.run.firing]
    return found


def of_year(db: sa.Connection, name: YearId) -> list[CourseNotice]:
    return [each for each in of_courses(db, [name.course]) if each.name == name]


def of_programs(db: sa.Connection) -> list[ProgramNotice]:
    rows = db.execute(sa.select(*programs.c["program", "result"]).order_by("program"))
    return [
        ProgramNotice(name, result.week or result.judged_week, result.firing)
        for name, result in rows
        if result.firing
    ]


def _last_model_runs(courses: Collection[str] | None) -> sa.Select[Any]:
    year = runs.c["course", "year"]
    last = sa.select(*year, sa.func.max(runs.c.week)).filter_by(state="published").group_by(*year)
    if courses is not None:
        last = last.where(runs.c.course.in_(courses))
    query = sa.select(model_runs).order_by(*model_runs.primary_key)
    return query.where(sa.tuple_(*model_runs.c["course", "year", "week"]).in_(last))
