"""Which year of which course a statement belongs to."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

from consumers.common.options import ReadingOptions
from consumers.course_file.schema import LEAD, CourseFile
from consumers.streams.statement import Action, IgnoredError, RefusedError
from trustcast.events.batch import YearId

ANY_COURSE = "*"
UNMAPPED = "its course is in no course file's platform_ids, nor in the setting reading.courses"
NO_YEAR = "no course file of its course covers its date"
_LATE_MARKS = timedelta(weeks=6)  # after a year's end
_EARLY_ENROLMENTS = timedelta(days=366)  # before its start
_ENROLLING = ("enrolment", "withdrawal")


class YearMatch(NamedTuple):
    name: YearId
    course_file: CourseFile | None


class YearFinder:
    def __init__(self, options: ReadingOptions, course_files: Sequence[CourseFile]) -> None:
        self._options = options
        self._by_id: dict[str, list[CourseFile]] = {}
        self._by_course: dict[str | None, list[CourseFile]] = {}
        for course_file in course_files:
            self._by_course.setdefault(course_file.course, []).append(course_file)
            for each in course_file.platform_ids:
                self._by_id.setdefault(each, []).append(course_file)
        self._cache: dict[object, YearMatch] = {}

    def find(self, action: Action, day: date) -> YearMatch:
        ids, enrolling = action.courses or action.activities, action.kind in _ENROLLING
        key = ids, day.toordinal(), enrolling  # a date is slow to hash
        if not (match := self._cache.get(key)):
            match = self._cache[key] = self._search(ids, day, enrolling, bool(action.courses))
        return match

    def _search(
        self, ids: Sequence[str], day: date, enrolling: bool, names_course: bool
    ) -> YearMatch:
        for each in (*ids, ANY_COURSE):
            course = self._options.courses.get(each)
            if course_files := self._by_id.get(each) or self._by_course.get(course):
                return _covering(course_files, day, _EARLY_ENROLMENTS if enrolling else LEAD)
            if course:
                began = day.year - (day.strftime("%m-%d") < self._options.year_starts)
                return YearMatch(YearId(course, str(began)), None)
        if not names_course:
            raise IgnoredError("it is about no course")
        if self._options.other_courses == "ignore":
            raise IgnoredError("its course is not followed")
        raise RefusedError(UNMAPPED)


def _covering(course_files: Sequence[CourseFile], day: date, lead: timedelta) -> YearMatch:
    """The year that runs on that day, or else the nearest."""
    if not (near := [c for c in course_files if c.start - lead <= day < c.end + _LATE_MARKS]):
        raise RefusedError(NO_YEAR)
    near.sort(key=lambda c: c.start, reverse=True)
    nearest = min(near, key=lambda c: max((c.start - day).days, (day - c.end).days + 1, 0))
    return YearMatch(nearest.name, nearest)
