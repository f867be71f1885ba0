"""Deeds as events of a course and year."""

from collections.abc import Sequence
from datetime import date, datetime

from consumers.common import people
from consumers.common.implied import ALWAYS, Event, Implied, enrolment_id, event
from consumers.common.options import ReadingOptions
from consumers.course_file.schema import CourseFile
from consumers.streams.statement import IgnoredError, RefusedError, Statement
from consumers.streams.years import Year, Years
from trustcast.events.batch import EVERY_YEAR


class Translator:
    """One event for each deed. What the deeds imply besides gathers in `implied`."""

    def __init__(self, options: ReadingOptions, plans: Sequence[CourseFile]) -> None:
        self._years = Years(options, plans)
        self.implied = Implied()

    def __call__(self, deed: Statement) -> Event:
        if deed.kind == "voiding":  # what is voided never happened, in whichever course it was
            return event("retraction", EVERY_YEAR, ALWAYS, id=deed.id, target=deed.target)
        time, day = when(deed)
        year = self._years.of(deed, day)
        if not self.meet(deed, year, time):
            raise IgnoredError(people.STAFF if deed.kind == "teaching" else people.EXCLUDED)
        course, name = year.name
        said = {
            "type": "activity", "course": course, "year": name, "time": time, "id": deed.id,
            "learner": deed.person,
        }  # fmt: skip
        if deed.kind == "activity":
            return said
        if deed.kind in ("mark", "submission"):
            return said | self._work(deed, year)
        return said | _membership(deed)

    def year_on(self, deed: Statement, day: str) -> Year:
        return self._years.of(deed, date.fromisoformat(day))

    def meet(self, deed: Statement, year: Year, time: str) -> bool:
        """Note who is a learner and who is staff, and say if this is a learner's deed."""
        name, plan = year
        if deed.teacher:
            self.implied.staff(name, deed.teacher)
        excluded = plan and plan.not_learners and plan.excludes(deed.person, deed.name)
        if excluded or deed.kind == "teaching":
            self.implied.staff(name, deed.person)
            return False
        if deed.kind in ("activity", "submission", "mark") and (not plan or plan.enrol == "anyone"):
            self.implied.learner(name, deed.person, time, deed.name, deed.email)
        return True

    def _work(self, deed: Statement, year: Year) -> Event:
        """Work on a single question is activity. So is handing in what is not assessed."""
        if not (work := deed.work):
            return {}
        plan = year.plan if year.plan and year.plan.assessments else None
        listed = plan and plan.assessment(work.id, None if work.is_question else work.title)
        if not listed and (work.is_question or (plan and deed.kind == "submission")):
            return {}
        said: Event = {"type": deed.kind, "assessment": listed.identity if listed else work.id}
        if deed.kind == "submission":
            return said
        if not (out_of := deed.out_of or (listed and listed.out_of)):
            raise RefusedError("the score has no maximum: give `out_of` in the course file")
        if not plan:
            self.implied.assessment(year.name, work.id, work.title, work.due)
        return said | {"score": deed.score, "out_of": out_of}


def when(deed: Statement) -> tuple[str, date]:
    if not deed.time:
        raise RefusedError("it has no time")
    try:
        time = deed.time.strip().upper()
        return time, datetime.fromisoformat(time).date()
    except ValueError:
        raise RefusedError("its time is not ISO 8601, such as 2026-10-05T09:00:00Z") from None


def _membership(deed: Statement) -> Event:
    suspension = f"suspension/{deed.person}"
    if deed.kind == "enrolment":
        about = {"name": deed.name, "email": deed.email}
        return {"type": "enrolment", "id": enrolment_id(deed.person), **about}
    if deed.kind == "return":
        return {"type": "retraction", "target": suspension}
    return {"type": "withdrawal", "id": suspension if deed.kind == "suspension" else deed.id}
