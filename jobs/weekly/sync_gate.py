"""Holds back the runs of a year that comes from Moodle until a sync has read what they need."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from trustcast.events.batch import YearId
from trustcast.store.database import Connection
from trustcast.store.moodle import courses, progress
from trustcast.store.runs.schedule import ScheduledYear

WAITING = "its run waits for a sync with Moodle made after the week ended"


@dataclass(frozen=True)
class SyncGate:
    # For each year that is synced, up to when it is read whole. None while a sync is part-way.
    read_until: Mapping[YearId, datetime | None] = field(default_factory=dict)
    synced_at: datetime | None = None  # when the last sync that succeeded began

    @classmethod
    def read(cls, db: Connection, now: datetime, *, configured: bool) -> "SyncGate":
        status = progress.status(db)
        if not (status and progress.is_in_use(status, now, configured=configured)):
            return cls()
        finished = status.succeeded_at
        return cls(
            {
                name: checked if checked and finished and checked <= finished else None
                for name, checked in courses.checked(db).items()
            },
            finished,
        )

    def is_part_way(self, name: YearId) -> bool:
        return name in self.read_until and self.read_until[name] is None

    def awaits_sync(self, year: ScheduledYear, week: int) -> bool:
        """Whether the week is held back, and a sync is under way or has yet to try it."""
        if self.has_read(year, week) or not year.course:
            return False
        tried = self.synced_at and self.synced_at >= year.course.calendar.week_end(week)
        return self.is_part_way(year.name) or not tried

    def has_read(self, year: ScheduledYear, week: int) -> bool:
        if year.name not in self.read_until or not year.course:
            return True
        until = self.read_until[year.name]
        return until is not None and year.course.calendar.week_end(week) <= until
