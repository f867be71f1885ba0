"""Recording a contact, from any page."""

from datetime import date, timedelta

from service.access.people import Person
from trustcast import clock, limits
from trustcast.course.definition import Course
from trustcast.errors import InputError
from trustcast.store import notes, summaries
from trustcast.store.database import Connection
from trustcast.store.roster import Enrolment

_REPEAT = timedelta(minutes=5)


def follow_up_range(course: Course) -> tuple[date, date]:
    today = course.calendar.date_of(clock.now())
    return today, today + timedelta(days=limits.FOLLOW_UP_DAYS)


def record(
    db: Connection,
    person: Person,
    who: Enrolment,
    kind: notes.Kind,
    text: str,
    follow_up: date | None,
    *,
    by_adviser: bool = False,
) -> None:
    """The same entry from a second tab or device is recorded once."""
    if follow_up:
        earliest, latest = follow_up_range(Course.of(summaries.state(db, who.year).details or {}))
        if not earliest <= follow_up <= latest:
            raise InputError(
                f"The date to follow up must be from today to {limits.FOLLOW_UP_DAYS} days ahead. "
                "Go back and change it."
            )
    author = person.signature
    for last in notes.in_every_course(db, who.learner)[:1]:
        entry = (last.year, last.author, last.kind, last.text, last.follow_up, last.by_adviser)
        repeats = entry == (who.year, author, kind, text.strip(), follow_up, by_adviser)
        if repeats and clock.now() - last.at < _REPEAT:
            return
    notes.add(
        db, who.year, who.learner, author, kind, text, follow_up=follow_up, by_adviser=by_adviser
    )
