"""A course file as events: its course, its scheme, its extensions, and who is not a learner."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Any

from consumers.common.implied import ALWAYS, Implied, event
from consumers.course_file.schema import CourseFile
from consumers.exports.versions import Versions
from trustcast.events.batch import Batch
from trustcast.events.check import check_each

# The types of event that a course file lists, and the fields that say what each is about.
_SUBJECTS = {
    "category": ("category",),
    "assessment": ("assessment",),
    "extension": ("assessment", "learner", "group"),
}
TYPES = ("course", *_SUBJECTS)


def read(
    course_file: CourseFile, source: str, versions: Versions, implied: Implied, now: datetime
) -> Iterator[Batch]:
    """An edit corrects the whole year, and what is no longer listed is cancelled."""
    at = max(now, versions.last_read(*TYPES) or now)
    course = event("course", course_file.name, f"{at.isoformat()}Z", **course_file.details)
    yield versions.assign_ids(check_each([course], lambda _: source), at)
    listed = (course_file.category_events, course_file.assessment_events, _extensions(course_file))
    for (kind, subject), stated in zip(_SUBJECTS.items(), listed, strict=True):
        stored = versions.current(kind).select(subject).to_pylist()
        entries = [*(each | {"cancelled": True} for each in stored), *stated]
        last = {tuple(map(each.get, subject)): each for each in entries}
        events = [event(kind, course_file.name, ALWAYS, **each) for each in last.values()]
        yield versions.assign_ids(check_each(events, partial(_place, source, kind)), at)
    for person in course_file.not_learners:
        implied.staff(course_file.name, person)


def _place(source: str, kind: str, row: int) -> str:
    return f"{source}, {kind} {row + 1}"


def _extensions(course_file: CourseFile) -> list[dict[str, Any]]:
    return [
        each.model_dump() | {"assessment": work.identity, "due": each.deadline.isoformat()}
        for each in course_file.extensions
        if (work := course_file.extended(each)) and each.deadline
    ]
