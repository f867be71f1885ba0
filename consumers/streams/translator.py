"""Statements as events of a course and year."""

from collections.abc import Sequence

import msgspec

from consumers.common import people
from consumers.common.implied import ALWAYS, Event, Implied, enrolment_id, event
from consumers.common.options import ReadingOptions
from consumers.course_file.schema import CourseFile
from consumers.streams.statement import Action, IgnoredError, RefusedError, Statement
from consumers.streams.years import YearFinder, YearMatch
from trustcast.events.batch import EVERY_YEAR, YearId


class Click(msgspec.Struct, gc=False):
    """An `activity` event. Nearly all statements are one, and this is cheaper than a mapping."""

    id: str | None
    year: YearId
    time: str
    learner: str


class Translator:
    """One event for each statement. Enrolments and assessments that they imply go to `implied`."""

    def __init__(self, options: ReadingOptions, course_files: Sequence[CourseFile]) -> None:
        self._find_year = YearFinder(options, course_files).find
        self._first_active: dict[tuple[YearId, str], str] = {}
        self.implied = Implied()

    def translate(self, statement: Statement) -> Click | Event:
        action, learner = statement.action, statement.person.id
        if action.kind == "voiding":  # it does not name its target's course, and applies at once
            return event("retraction", EVERY_YEAR, ALWAYS, id=statement.id, target=action.target)
        time, day = statement.dated()
        year = self._find_year(action, day)
        name = year.name
        if action.instructor and action.instructor != learner:
            self.implied.staff(name, action.instructor)
        if action.kind == "activity":
            if time < self._first_active.get((name, learner), "never"):
                self._note_person(statement, year, time)
                self._first_active[name, learner] = time
            return Click(statement.id, name, time, learner)
        self._note_person(statement, year, time)
        common = event("activity", name, time, id=statement.id, learner=learner)
        if action.kind in ("mark", "submission"):
            return common | self._assessed(action, year)
        return common | _membership(statement)

    def _note_person(self, statement: Statement, year: YearMatch, time: str) -> None:
        """Record the person as a learner or as staff. What staff do is ignored."""
        (name, course_file), person, kind = year, statement.person, statement.action.kind
        if kind == "teaching" or (
            course_file
            and course_file.not_learners
            and course_file.excludes(person.id, person.name)
        ):
            self.implied.staff(name, person.id)
            raise IgnoredError(people.STAFF if kind == "teaching" else people.EXCLUDED)
        if kind in ("activity", "submission", "mark") and (
            not course_file or course_file.enrol == "anyone"
        ):
            self.implied.learner(name, person.id, time, person.name, person.email)

    def _assessed(self, action: Action, year: YearMatch) -> Event:
        """The fields of a mark or a submission; none for a question or unlisted work handed in."""
        if not (given := action.assessment):
            return {}
        course_file = (
            year.course_file if year.course_file and year.course_file.assessments else None
        )
        listed = course_file and course_file.assessment(
            given.id, None if given.is_part else given.title
        )
        if not listed and (given.is_part or (course_file and action.kind == "submission")):
            return {}
        fields: Event = {"type": action.kind, "assessment": listed.identity if listed else given.id}
        if action.kind == "submission":
            return fields
        if not (out_of := action.out_of or (listed and listed.out_of)):
            raise RefusedError("the score has no maximum: give `out_of` in the course file")
        if not course_file:
            self.implied.assessment(year.name, given.id, given.title, given.due)
        return fields | {"score": action.score, "out_of": out_of}


def _membership(statement: Statement) -> Event:
    person, kind = statement.person, statement.action.kind
    suspension = f"suspension/{person.id}"
    if kind == "enrolment":
        about = {"name": person.name, "email": person.email}
        return {"type": "enrolment", "id": enrolment_id(person.id), **about}
    if kind == "return":
        return {"type": "retraction", "target": suspension}
    return {"type": "withdrawal", "id": suspension if kind == "suspension" else statement.id}
