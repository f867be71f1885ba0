"""When a year's runs are due, and when it closes."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from trustcast.course.calendar import Calendar
from trustcast.course.options import CourseOptions


@dataclass(eq=False)
class Timetable:
    calendar: Calendar
    weeks: int  # until the last learner's scheduled end
    options: CourseOptions

    def due_at(self, week: int) -> datetime:
        """When the run for `week` is due."""
        return self.calendar.week_end(week) + timedelta(hours=self.options.delay_hours)

    @property
    def ends_at(self) -> datetime:
        return self.calendar.week_end(self.weeks)

    @property
    def closes_at(self) -> datetime:
        """When outcomes become final."""
        closing = self.calendar.instant(7 * self.weeks + self.options.grace_days)
        return max(closing, self.due_at(self.weeks))

    def weeks_due(self, now: datetime) -> range:
        ended = self.calendar.day(now - timedelta(hours=self.options.delay_hours)) // 7
        return range(1, min(int(ended), self.weeks) + 1)
