"""Statements as events of a course and year."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta

import msgspec

from consumers.common import people
from consumers.common.implied import ALWAYS, Event, Implied, event
from consumers.common.options import ReadingOptions
from consumers.course_file.schema import CourseFile
from consumers.streams.statement import Action, IgnoredError, RefusedError, Statement
from consumers.streams.years import YearFinder, YearMatch
from trustcast.events.batch import EVERY_YEAR, YearId
from trustcast.state import memberships

_LAST_WEEKS = timedelta(weeks=2)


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
        self._first_active: defaultdict[YearId, dict[str, str]] = defaultdict(dict)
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
            if time < self._first_active[name].get(learner, "never"):
                self._note_person(statement, year, time)
                if not action.role_is_missing:
                    self._first_active[name][learner] = time
            return Click(statement.id, name, time, learner)
        self._note_person(statement, year, time)
        common = event("activity", name, time, id=statement.id, learner=learner)
        if action.kind in ("mark", "cleared_mark", "submission"):
            return common | self._assessed(action, year)
        return common | _enrolment_change(statement, year, day)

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
        infers = not course_file or course_file.enrol == "anyone"
        is_active = (
            kind in ("activity", "submission", "mark") and not statement.action.role_is_missing
        )
        if kind == "enrolment" or (infers and is_active):
            self.implied.learner(name, person.id, time, person.name, person.email)

    def _assessed(self, action: Action, year: YearMatch) -> Event:
        """The fields of a mark or a submission; none for a question or unlisted work handed in."""
        if not (given := action.assessment):
            return {}
        lists_any = bool(year.course_file and year.course_file.assessments)
        listed = year.course_file and year.course_file.assessment(
            given.id, None if given.is_part else given.title
        )
        if not listed and (given.is_part or (lists_any and action.kind == "submission")):
            return {}
        fields: Event = {"type": "mark", "assessment": listed.identity if listed else given.id}
        if action.kind == "submission":
            return fields | {"type": "submission"}
        if action.kind == "cleared_mark":
            return fields | {"cancelled": True}
        if not (out_of := action.out_of or (listed and listed.out_of)):
            raise RefusedError("the score has no maximum: give `out_of` in the course file")
        if not lists_any:
            self.implied.assessment(year.name, given.id, given.title, given.due)
        return fields | {"score": action.score, "out_of": out_of}


def _enrolment_change(statement: Statement, year: YearMatch, day: date) -> Event:
    """It holds no name or e-mail, which the implied enrolment has, so it is never a correction."""
    action = statement.action
    is_early = year.course_file and day < year.course_file.end - _LAST_WEEKS
    if action.kind == "conclusion" and not is_early:
        raise IgnoredError("an enrolment that ends with its course is no withdrawal")
    kind = "enrolment" if action.kind == "enrolment" else "withdrawal"
    if kind == "withdrawal" and not action.membership:
        return {"type": kind}
    source = statement.id or statement.dated()[0]
    identity = memberships.event_id(kind, statement.person.id, action.membership, source)
    return {"type": kind, "id": identity}
