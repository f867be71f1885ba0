"""Keeps each year's dates and its roster in step with its events, for the scheduler and pages."""

from typing import Any

import numpy as np
import sqlalchemy as sa

from trustcast.course.definition import Course
from trustcast.course.options import CourseOptions
from trustcast.course.timetable import Timetable
from trustcast.errors import InputError
from trustcast.events import ids
from trustcast.events.batch import EVERY_YEAR, YearId
from trustcast.state import CourseYear, Snapshot
from trustcast.state.in_memory import OptionsFor
from trustcast.store import tables
from trustcast.store.database import Store, upsert
from trustcast.store.events import blocks, loading
from trustcast.store.schema import of_year
from trustcast.store.tables import roster, years

_SUMMARY = ("details", "weeks", "learners", "starts_at", "ends_at", "closes_at", "history")
_PERSON = ("name", "email", "group", "withdrawn")
People = dict[str, tuple[Any, ...]]


def timetable(year: sa.Row[Any], options: CourseOptions) -> Timetable:
    """From a row of `years` whose course is known."""
    return Timetable(Course.of(year.details).calendar, year.weeks, options)


def dates(year: CourseYear) -> dict[str, Any]:
    """The columns of `years` that say when a year runs."""
    return {
        "details": year.details,
        "weeks": year.weeks,
        "starts_at": year.calendar.instant(0),
        "ends_at": year.ends_at,
        "closes_at": year.closes_at,
    }


def refresh(store: Store, options: OptionsFor) -> None:
    """Summarise the years whose records or settings have changed."""
    _spread_retractions(store)
    with store.read() as db:
        rows = db.execute(sa.select(years).where(~of_year(years, EVERY_YEAR))).all()
    for row in rows:
        own = options(row.course)
        moved = row.events and row.details and timetable(row, own).closes_at != row.closes_at
        if moved or row.summary_version != row.records_version:
            _summarise(store, YearId(row.course, row.year), own)


def _spread_retractions(store: Store) -> None:
    """A retraction that names no year changes the records of the year that holds its target."""
    everywhere = of_year(years, EVERY_YEAR)
    with store.read() as db:
        changed = years.c.summary_version != years.c.records_version
        row = db.execute(sa.select(years).where(everywhere, changed)).first()
        if row is None:
            return
        names = _retracted_from(db, row)
    for name in names:
        with store.write() as db:
            blocks.touch(db, name)
    with store.write() as db:
        db.execute(sa.update(years).where(everywhere).values(summary_version=row.records_version))


def _retracted_from(db: sa.Connection, everywhere: sa.Row[Any]) -> set[YearId]:
    """The years with a record that a new retraction names; all of them after one was undone."""
    held, since = tables.blocks, max(everywhere.summary_version, 0)
    targets = ids.KeySet()
    for block in blocks.each(db, of_year(held, EVERY_YEAR), held.c.version > since):
        targets.add(ids.keys(blocks.table_of(block)["target"].combine_chunks()).to_numpy())
    records = sa.select(*held.c["course", "year", "key_bytes"]).where(held.c.part == "records")
    return {
        YearId(course, year)
        for course, year, keys in db.execute(records.execution_options(yield_per=50))
        if everywhere.rewritten > since or targets.occurrences(blocks.keys_of(keys)).any()
    } - {EVERY_YEAR}


def _summarise(store: Store, name: YearId, options: CourseOptions) -> None:
    with store.read() as db:
        row = db.execute(sa.select(years).where(of_year(years, name))).one()
        listed = sa.select(*roster.c["learner", *_PERSON]).where(of_year(roster, name))
        before = {learner: tuple(rest) for learner, *rest in db.execute(listed)}
        try:
            year = loading.load(db, name, options, clicks=False)
            final = year.final()
            summary, people = _summary(year, final, row), _people(year, final)
        except InputError as error:
            summary, people = dict.fromkeys(_SUMMARY) | {"missing": str(error)}, {}
    # Write nothing if a learner was erased meanwhile, or another scheduler got here first.
    unchanged = (years.c.rewritten == row.rewritten, years.c.summary_version == row.summary_version)
    update = sa.update(years).where(of_year(years, name), *unchanged)
    with store.write() as db:
        if db.execute(update.values(summary | {"summary_version": row.records_version})).rowcount:
            _update_roster(db, name, before, people)


def _summary(year: CourseYear, final: Snapshot, row: sa.Row[Any]) -> dict[str, Any]:
    lacks = {
        "no learner is enrolled": not len(final.learners),
        "no assessment is announced": not len(final.assessments),
        f"{year.unenrolled_work:,} marks or submissions have no enrolment": year.unenrolled_work,
        f"{year.unannounced_work:,} marks or submissions have no assessment": year.unannounced_work,
        f"{year.stray_starts:,} starts are over two years from the course's": year.stray_starts,
    }
    return dates(year) | {
        "learners": len(final.learners),
        "history": year.ends_at <= row.first_stored,
        "missing": "; ".join(words for words, lacking in lacks.items() if lacking) or None,
    }


def _people(year: CourseYear, final: Snapshot) -> People:
    people = year.roster().astype("string")
    people = people.assign(email=people.email.str.lower(), withdrawn=~np.isnan(final.left))
    rows = people.astype(object).where(people.notna(), None).itertuples(name=None)
    return {learner: tuple(rest) for learner, *rest in rows}


def _update_roster(db: sa.Connection, name: YearId, before: People, people: People) -> None:
    if gone := [{"gone": learner} for learner in before.keys() - people.keys()]:
        one = (of_year(roster, name), roster.c.learner == sa.bindparam("gone"))
        db.execute(sa.delete(roster).where(*one), gone)
    changed = [
        name._asdict() | {"learner": learner} | dict(zip(_PERSON, person, strict=True))
        for learner, person in people.items()
        if before.get(learner) != person
    ]
    if changed:
        insert = upsert(db, roster)
        new = {column: insert.excluded[column] for column in _PERSON}
        db.execute(
            insert.on_conflict_do_update(index_elements=roster.primary_key, set_=new), changed
        )
