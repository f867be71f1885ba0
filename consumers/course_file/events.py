"""A course file as events: its course, its assessments, and who is not a learner."""

from collections.abc import Iterator
from datetime import datetime

from consumers.common.implied import ALWAYS, Implied, event
from consumers.course_file.schema import CourseFile
from consumers.exports.versions import Versions
from trustcast.events.batch import Batch
from trustcast.events.check import check_each


def read(
    course_file: CourseFile, source: str, versions: Versions, implied: Implied, now: datetime
) -> Iterator[Batch]:
    """An edit corrects the whole year, and an assessment that is no longer listed is cancelled."""
    at = max(now, versions.last_read("course", "assessment") or now)
    course = event("course", course_file.name, f"{at.isoformat()}Z", **course_file.details)
    yield versions.assign_ids(check_each([course], lambda _: source), at)
    stated = {
        each.identity: {
            "title": each.name,
            "weight": each.weight,
            "due": each.deadline and each.deadline.isoformat(),
        }
        for each in course_file.assessments
    }
    gone = {
        name: {"cancelled": True}
        for name in versions.current("assessment")["assessment"].to_pylist()
    }
    assessments = [
        event("assessment", course_file.name, ALWAYS, assessment=identity, **fields)
        for identity, fields in (gone | stated).items()
    ]
    yield versions.assign_ids(
        check_each(assessments, lambda row: f"{source}, assessment {row + 1}"), at
    )
    for person in course_file.not_learners:
        implied.staff(course_file.name, person)
