"""Every alert that fires now, of courses, outside models and programs, in a few queries."""

from collections.abc import Collection

import sqlalchemy as sa

from trustcast import clock
from trustcast.events.batch import YearId
from trustcast.results.notices import CourseNotice, Notice, ProgramNotice
from trustcast.store import overview
from trustcast.store.tables import programs


def everywhere(db: sa.Connection, courses: Collection[str] | None = None) -> list[Notice]:
    """`courses` does not narrow the programs."""
    return [*of_programs(db), *of_courses(db, courses)]


def of_courses(db: sa.Connection, courses: Collection[str] | None = None) -> list[CourseNotice]:
    """Of the open years that the service publishes."""
    which = overview.Selection(courses=courses, closing_after=clock.now())
    states = overview.years(db, which)
    weeks = {
        name: state.run.week
        for name, state in states.items()
        if state.run and state.run.origin == "service" and not state.year.history
    }
    found = [CourseNotice(name, weeks[name], x) for name in weeks for x in states[name].firing]
    for name, runs in overview.model_runs(db, which).items():
        watched = [run for _, run in runs if not run.served and name in weeks]
        found += [CourseNotice(name, weeks[name], alert) for run in watched for alert in run.firing]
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
