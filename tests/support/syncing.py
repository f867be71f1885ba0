"""A Moodle and a store that follows it."""

import os
from datetime import UTC, datetime
from unittest import mock

import pyarrow as pa
import pytest

from jobs.sync import run
from jobs.weekly import summary
from tests.support import stores
from trustcast.course.options import CourseOptions
from trustcast.events.batch import YearId
from trustcast.store import summaries
from trustcast.store.events import blocks, loading
from trustcast.store.events.writer import EventWriter

START = 1725231600  # of the eight small courses
DAY = 86_400
AFTERWARDS = START + 150 * DAY


def day(number):
    return START + int(number * DAY)


def at(time):
    return mock.patch.dict(os.environ, TRUSTCAST_NOW=datetime.fromtimestamp(time, UTC).isoformat())


class Follower:
    def __init__(self, site, database_url):
        self.site, self.store = site, stores.opened(database_url)
        self.writer = EventWriter(self.store)

    def sync(self, time=AFTERWARDS, **options):
        with at(time):
            return run.sync(self.writer, self.site.options(**options))

    def summarise(self, time=AFTERWARDS):
        with at(time):
            summary.refresh(self.store, lambda _: CourseOptions())

    def year(self, course, year="2024"):
        with self.store.read() as db:
            return loading.load(db, YearId(course, year), CourseOptions())

    def names(self):
        with self.store.read() as db:
            return {" ".join(name) for name, state in summaries.states(db).items() if state.events}

    def contents(self):
        """Every event that is stored, whether it counts or not, in an order of its own."""
        with self.store.read() as db:
            found = {}
            for block in blocks.each(db):
                table = blocks.table_of(block)
                table = table.drop_columns("arrived") if block.part == "records" else table
                found.setdefault((block.course, block.year, block.part), []).append(table)
        return {key: pa.concat_tables(parts).sort_by("key") for key, parts in found.items()}

    def clicks(self, course, year="2024"):
        return int(self.year(course, year).final().activity.sum())


def of(snapshot, learner, field):
    return getattr(snapshot, field)[list(snapshot.learners).index(str(learner))]


def differences(these, those):
    """The events that only one of two stores has, for a failing test to show."""
    rows = [
        {
            (*key, *((name, value) for name, value in row.items() if value is not None))
            for key, table in contents.items()
            if not (key in other and table.equals(other[key]))
            for row in table.to_pylist()
        }
        for contents, other in ((these, those), (those, these))
    ]
    sizes = [{key: len(table) for key, table in each.items()} for each in (these, those)]
    return sorted(rows[0] ^ rows[1], key=str)[:6] or ([] if sizes[0] == sizes[1] else sizes)


on_both = pytest.mark.parametrize("server", ["postgres", "mariadb"], indirect=True)
