"""Course state from the store."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

import pyarrow as pa
import sqlalchemy as sa

from trustcast.course.definition import Course
from trustcast.course.options import CourseOptions
from trustcast.errors import InputError
from trustcast.events.batch import EVERY_YEAR, YearId
from trustcast.state import CourseYear
from trustcast.state.in_memory import OptionsFor
from trustcast.store import tables
from trustcast.store.events import blocks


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
        held = sa.select(*tables.years.c["course", "year"]).where(tables.years.c.events > 0)
        self._names = {YearId(*row) for row in db.execute(held)} - {EVERY_YEAR}
        self._built: dict[YearId, CourseYear] = {}

    def __getitem__(self, name: YearId) -> CourseYear:
        if name not in self._names:
            raise KeyError(name)
        if name not in self._built:
            self._built[name] = load(self._db, name, self._options(name.course))
        return self._built[name]

    def courses(self) -> dict[YearId, Course]:
        """The years' definitions. Only a year that has never been summarised is read for that."""
        years, found = tables.years.c, {}
        unread = years.summary_version != years.records_version
        for row in self._db.execute(sa.select(*years["course", "year", "details"], unread)):
            if (name := YearId(row.course, row.year)) in self._names and (row.details or row[-1]):
                with suppress(InputError):
                    found[name] = Course.of(row.details) if row.details else self[name].course
        return found

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[YearId]:
        return iter(sorted(self._names))

    def __len__(self) -> int:
        return len(self._names)
