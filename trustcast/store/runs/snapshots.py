"""Past years' snapshots, saved so that a weekly run need not fold their events again."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd
import sqlalchemy as sa

from trustcast import clock
from trustcast.course.definition import Course
from trustcast.course.options import CourseOptions
from trustcast.events.batch import EVERY_YEAR, YearId
from trustcast.models.code_version import code_version
from trustcast.state import CourseYear, Snapshot
from trustcast.store.database import Store, put_new
from trustcast.store.events import year_versions
from trustcast.store.packed import PackedFormat
from trustcast.store.prepared import prepared
from trustcast.store.schema import of_year
from trustcast.store.tables import snapshots, years

_MAX_BYTES = 2**28  # of a snapshot's activity; PostgreSQL takes no value over 1 GiB


@dataclass(frozen=True)
class _Saved:
    details: dict[str, Any]
    weeks: int
    settled_from: float
    snapshot: Snapshot


FORMAT = PackedFormat("a snapshot", _Saved)


class SavedYear:
    """A `PastYear` whose events are read, by `read`, only for what is not saved."""

    def __init__(
        self,
        store: Store,
        db: sa.Connection,
        name: YearId,
        options: CourseOptions,
        read: Callable[[], CourseYear],
    ) -> None:
        self.name, self.options, self._store, self._read = name, options, store, read
        self._key = _key(db, name, options)
        saved = list(map(FORMAT.unpack, _saved(db, name, self._key).scalars()))
        self._snapshots = {each.snapshot.day: each.snapshot for each in saved}
        known = saved[0] if saved else read()
        self._details, self.weeks = known.details, known.weeks
        self.calendar, self.settled_from = Course.of(known.details).calendar, known.settled_from

    def unchanged_since(self, day: float) -> float:
        return day if day in self._snapshots else self._read().unchanged_since(day)

    def as_of(self, day: float) -> Snapshot:
        return self._snapshots.get(day) or self._read().as_of(day)

    def attributes(self, day: float) -> pd.DataFrame:
        return self._read().attributes(day)

    def lasting(self, day: float) -> Snapshot:
        """`as_of` a day that later runs will ask for too."""
        if day not in self._snapshots:
            snapshot = self._snapshots[day] = self.as_of(day)
            settled = self.settled_from <= self.calendar.day(clock.now())
            if settled and snapshot.activity.nbytes <= _MAX_BYTES:
                self._save(_Saved(self._details, self.weeks, self.settled_from, snapshot))
        return self._snapshots[day]

    def _save(self, saved: _Saved) -> None:
        row = {"day": saved.snapshot.day, "key": self._key, "data": FORMAT.pack(saved)}
        with self._store.write() as db:
            year_versions.lock(db, [self.name])
            if _key(db, self.name, self.options) == self._key:  # so nobody was erased meanwhile
                outdated = (of_year(snapshots, self.name), snapshots.c.key != self._key)
                db.execute(sa.delete(snapshots).where(*outdated))
                put_new(db, snapshots, [self.name._asdict() | row])


def _key(db: sa.Connection, name: YearId, options: CourseOptions) -> str:
    stored = _versions(db, name).all()
    settings = (options.delay_hours, options.grace_days, options.missing_work)
    return hashlib.sha256(repr((code_version(__name__), stored, settings)).encode()).hexdigest()


@prepared
def _versions(name: YearId) -> sa.Executable:
    query = sa.select(*years.c["first_stored", "closes_at", "records_version", "clicks_version"])
    return query.where(of_year(years, name) | of_year(years, EVERY_YEAR)).order_by(years.c.course)


@prepared
def _saved(name: YearId, key: str) -> sa.Executable:
    return sa.select(snapshots.c.data).where(of_year(snapshots, name), snapshots.c.key == key)
