"""Which year each Moodle course is. A name, once stored, stays until a setting changes it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta

from consumers.moodle.database import naming
from consumers.moodle.database.catalogue import MoodleCourse
from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.store.moodle.records import CourseState, SyncedCourse

_ANOTHER_TERM = timedelta(weeks=8)


@dataclass
class Match:
    course: MoodleCourse
    synced: SyncedCourse
    returns: bool = False  # it was not followed for a while, so its clicks have a gap

    @property
    def named_by(self) -> str:
        own = self.course.correction
        return f"{own.course or ''}/{own.year or ''}" if own.course or own.year else ""

    @property
    def needs_name(self) -> bool:
        state = self.synced.state
        corrected = abs(_moved(self.course, state)) > _ANOTHER_TERM
        return not self.synced.name or corrected or self.named_by != state.named_by


def match(
    courses: Iterable[MoodleCourse], stored: Iterable[SyncedCourse]
) -> tuple[list[Match], list[SyncedCourse]]:
    """The chosen courses, and the stored ones that are no longer followed from now on."""
    latest = {each.moodle_id: each for each in stored}
    matches, dropped = [], []
    for course in courses:
        old = latest.pop(course.id, None)
        if old and _starts_again(course, old.state):
            dropped.append(old)
            new = SyncedCourse(course.id, old.generation + 1, None, CourseState(course.short_name))
            matches.append(Match(course, new))
        elif old is None:
            matches.append(
                Match(course, SyncedCourse(course.id, 0, None, CourseState(course.short_name)))
            )
        else:
            matches.append(Match(course, old, returns=not old.followed))
    dropped += latest.values()
    return matches, [replace(each, followed=False) for each in dropped if each.followed]


def _moved(course: MoodleCourse, state: CourseState) -> timedelta:
    return course.start - state.start if course.start and state.start else timedelta()


def _starts_again(course: MoodleCourse, state: CourseState) -> bool:
    """Whether a later start is a new year's, and does not correct this year's."""
    if not course.start or _moved(course, state) <= _ANOTHER_TERM:
        return False
    first_mark = (
        datetime.fromtimestamp(state.first_mark, UTC).date() if state.first_mark else date.max
    )
    return state.ended or first_mark < course.start - timedelta(weeks=1)


class Names:
    """Gives each course a year of its own. Those that the settings spell out are kept free."""

    def __init__(self, stored: Iterable[SyncedCourse], matches: Iterable[Match]) -> None:
        self._owners = {
            each.name: (each.moodle_id, each.generation) for each in stored if each.name
        }
        for each in matches:
            if each.course.correction.year and each.course.start:
                self._owners.setdefault(_wanted(each.course), _key(each))

    def claim(self, found: Match) -> YearId:
        course, wanted = found.course, _wanted(found.course)
        start = course.start or date.min
        choices = [wanted] if course.correction.year else naming.choices(wanted, start, course.id)
        for name in choices:
            if self._owners.setdefault(name, _key(found)) == _key(found):
                return name
        raise InputError(
            f"{' '.join(wanted)} is already Moodle's course {self._owners[wanted][0]}: "
            "give it another name in moodle.courses"
        )


def _key(found: Match) -> tuple[int, int]:
    return found.synced.moodle_id, found.synced.generation


def _wanted(course: MoodleCourse) -> YearId:
    name, own = naming.split(course.short_name, course.start or date.min), course.correction
    return YearId(own.course or name.course, own.year or name.year)
