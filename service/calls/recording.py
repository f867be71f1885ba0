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
    if follow_up:
        earliest, latest = follow_up_range(Course.of(summaries.state(db, who.year).details or {}))
        if not earliest <= follow_up <= latest:
            raise InputError(
                f"The date to follow up must be from today to {limits.FOLLOW_UP_DAYS} days ahead. "
                "Go back and change it."
            )
    author = person.signature
    notes.add(
        db, who.year, who.learner, author, kind, text, follow_up=follow_up, by_adviser=by_adviser
    )


def is_repeat(
    db: Connection,
    person: Person,
    who: Enrolment,
    kind: notes.Kind,
    text: str,
    follow_up: date | None,
) -> bool:
    """Whether they have just recorded the same, as from a list that was open in a second tab."""
    entry = (who.year, person.signature, kind, text.strip(), follow_up)
    return any(
        entry == (last.year, last.author, last.kind, last.text, last.follow_up)
        and clock.now() - last.at < _REPEAT
        for last in notes.in_every_course(db, who.learner)[:1]
    )
