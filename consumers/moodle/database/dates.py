"""A Moodle course's calendar and pass mark, as a `course` event."""

import math
from dataclasses import dataclass
from datetime import UTC, date, datetime

import msgspec

from consumers.moodle.database.catalogue import MoodleCourse
from consumers.moodle.database.options import MoodleOptions
from consumers.moodle.database.records import ALWAYS, DAY, LATEST, Event
from trustcast import limits
from trustcast.course.calendar import Calendar
from trustcast.course.definition import Course
from trustcast.errors import InputError

SCALE = 100  # Moodle's totals are percentages
_WEEKS_WITH_NO_DATES = 52


@dataclass(frozen=True)
class Dates:
    """Times are Unix seconds."""

    calendar: Calendar
    start: int
    end: int
    last_due: int  # with no due date, a week before the end
    note: str | None

    @classmethod
    def of(cls, course: MoodleCourse, start: date, zone: str, dues: list[int]) -> "Dates":
        days_of = Calendar(start, 1, zone)
        due_days = [
            days_of.day(datetime.fromtimestamp(d, UTC)) for d in dues if ALWAYS < d < LATEST
        ]
        stated = (course.end - start).days if course.end and course.end > start else None
        limit = stated + 1 if stated else 7 * limits.WEEKS
        last_due = max((day for day in due_days if 0 < day <= limit), default=None)
        note, weeks = None, course.correction.weeks
        if weeks:
            stated = None
        elif stated:
            weeks = max(round(stated / 7), math.ceil((last_due or 1) / 7))
        else:
            weeks = math.ceil(last_due / 7) if last_due else _WEEKS_WITH_NO_DATES
            basis = "its last due date" if last_due else f"{weeks} weeks"
            note = f"it has no end date, so it is taken to end after {basis}"
        if weeks > limits.WEEKS:
            stated, weeks = None, limits.WEEKS
            note = f"only its first {weeks} weeks are followed"
        first, end = (int(days_of.instant(day).timestamp()) for day in (0, stated or 7 * weeks))
        last = int(days_of.instant(last_due).timestamp()) if last_due else end - 7 * DAY
        return cls(Calendar(start, weeks, zone), first, end, min(last, end), note)

    def event(self, course_id: int, pass_share: float, options: MoodleOptions) -> Event:
        calendar = self.calendar
        last = calendar.date_of(calendar.week_end(calendar.weeks))
        breaks = [each for each in options.breaks if each[1] >= calendar.start and each[0] <= last]
        return {
            "course_id": course_id,
            "type": "course",
            "time": ALWAYS,
            "start": calendar.start.isoformat(),
            "weeks": str(calendar.weeks),
            "timezone": calendar.timezone,
            "scale": str(SCALE),
            "pass_mark": str(round(SCALE * pass_share, 5)) if 0 < pass_share <= 1 else None,
            "classes": options.classes and msgspec.json.encode(options.classes).decode(),
            "breaks": msgspec.json.encode(breaks).decode() if breaks else None,
        }


def check_settings(options: MoodleOptions) -> None:
    """Wrong ones would have every course refused."""
    stated = {"scale": SCALE, "classes": options.classes, "breaks": options.breaks}
    try:
        Course.of({"start": "2000-01-01", "weeks": 1} | stated)
    except InputError as error:
        raise InputError(f"moodle.classes or moodle.breaks: {error}") from None
