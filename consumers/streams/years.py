"""Which year of which course a deed belongs to."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

from consumers.common.options import ReadingOptions
from consumers.course_file.schema import LEAD, CourseFile
from consumers.streams.statement import IgnoredError, RefusedError, Statement
from trustcast.events.batch import YearId

ANY_COURSE = "*"
UNMAPPED = "its course is in no course file's platform_ids, nor in the setting reading.courses"
NO_YEAR = "no course file of its course covers its date"
# Late marks still belong to a year for this long. People enrol up to a year ahead, and never late.
_AFTER = timedelta(weeks=6)
_ENROLLING = timedelta(days=366)


class Year(NamedTuple):
    name: YearId
    plan: CourseFile | None


class Years:
    def __init__(self, options: ReadingOptions, plans: Sequence[CourseFile]) -> None:
        self._options = options
        self._by_id: dict[str, list[CourseFile]] = {}
        self._by_course: dict[str | None, list[CourseFile]] = {}
        for plan in plans:
            self._by_course.setdefault(plan.course, []).append(plan)
            for each in plan.platform_ids:
                self._by_id.setdefault(each, []).append(plan)
        self._found: dict[object, Year] = {}

    def of(self, deed: Statement, day: date) -> Year:
        question = deed.courses or deed.surroundings, day, deed.kind in ("enrolment", "withdrawal")
        if not (found := self._found.get(question)):
            found = self._found[question] = self._find(*question, named=bool(deed.courses))
        return found

    def _find(self, ids: Sequence[str], day: date, enrolling: bool, named: bool) -> Year:
        for each in (*ids, ANY_COURSE):
            course = self._options.courses.get(each)
            if plans := self._by_id.get(each) or self._by_course.get(course):
                return _covering(plans, day, _ENROLLING if enrolling else LEAD)
            if course:
                began = day.year - (day.strftime("%m-%d") < self._options.year_starts)
                return Year(YearId(course, str(began)), None)
        if not named:
            raise IgnoredError("it is about no course")
        if self._options.other_courses == "ignore":
            raise IgnoredError("its course is not followed")
        raise RefusedError(UNMAPPED)


def _covering(plans: Sequence[CourseFile], day: date, lead: timedelta) -> Year:
    """The year that runs on that day, or else the nearest."""
    if not (near := [plan for plan in plans if plan.start - lead <= day < plan.end + _AFTER]):
        raise RefusedError(NO_YEAR)
    near.sort(key=lambda plan: plan.start, reverse=True)
    plan = min(near, key=lambda plan: max((plan.start - day).days, (day - plan.end).days + 1, 0))
    return Year(plan.name, plan)
