"""Course state from the store."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

import pyarrow as pa
import sqlalchemy as sa

from trustcast.course.definition import Course, course_of_json
from trustcast.course.options import CourseOptions
from trustcast.errors import InputError
from trustcast.events.batch import EVERY_YEAR, YearId
from trustcast.state import CourseYear
from trustcast.state.in_memory import OptionsFor
from trustcast.store import tables
from trustcast.store.events import blocks
from trustcast.store.schema import of_year

_years = tables.years.c
_HELD = (_years.events > 0, ~of_year(tables.years, EVERY_YEAR))


def load(
    db: sa.Connection, name: YearId, options: CourseOptions, *, clicks: bool = True
) -> CourseYear:
    """One year. Without its clicks it is much quicker to read."""
    activity = blocks.tables(db, name, "clicks") if clicks else ()
    predictions = blocks.tables(db, name, "prediction_events")
    return CourseYear(name, records(db, name), activity, options, predictions)


def records(db: sa.Connection, name: YearId) -> pa.Table:
    """A year's records, with the retractions that are for every year."""
    return blocks.records(db, name, EVERY_YEAR)


class StoredYears(Mapping[YearId, CourseYear]):
    """The store's years, each read when first asked for. It lasts as long as its connection."""

    def __init__(self, db: sa.Connection, options: OptionsFor) -> None:
        self._db, self._options = db, options
        self._names: dict[str, list[YearId]] = {}  # by course
        self._built: dict[YearId, CourseYear] = {}

    def __getitem__(self, name: YearId) -> CourseYear:
        if name not in self:
            raise KeyError(name)
        if name not in self._built:
            self._built[name] = load(self._db, name, self._options(name.course))
        return self._built[name]

    def names_in(self, course: str) -> list[YearId]:
        if course not in self._names:
            self._names[course] = self._listed(_years.course == course)
        return self._names[course]

    def courses(self) -> dict[YearId, Course]:
        """The years' definitions. Only a year that has never been summarised is read for that."""
        details, found = sa.cast(_years.details, sa.Text), {}
        known = details.is_not(None) | (_years.summary_version != _years.records_version)
        query = sa.select(_years.course, _years.year, details).where(*_HELD, known)
        for course, year, text in self._db.execute(query).all():
            name = YearId(course, year)
            with suppress(InputError):
                found[name] = course_of_json(text) if text else self[name].course
        return found

    def _listed(self, *conditions: sa.ColumnElement[bool]) -> list[YearId]:
        query = sa.select(*_years["course", "year"]).where(*_HELD, *conditions)
        return sorted(YearId(*row) for row in self._db.execute(query))

    def __contains__(self, name: object) -> bool:
        return isinstance(name, tuple) and name in self.names_in(name[0])

    def __iter__(self) -> Iterator[YearId]:
        return iter(self._listed())

    def __len__(self) -> int:
        return len(self._listed())
