"""Contacts with learners, across courses. Each is a note that is not a remark."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date, datetime

import sqlalchemy as sa

from trustcast import clock
from trustcast.calls.contacts import Outcome
from trustcast.store import notes as stored
from trustcast.store.facts.parts import chunks
from trustcast.store.notes import Note
from trustcast.store.schema import same
from trustcast.store.tables import notes, roster, years

OUTCOMES: dict[stored.Kind, Outcome] = {
    "contacted": "reached",
    "no_answer": "no_answer",
    "not_needed": "not_needed",
    "not_at_risk": "not_needed",
}
_IS_CONTACT = notes.c.kind != "remark"


def since(db: sa.Connection, moment: datetime) -> dict[str, list[Note]]:
    """By learner, newest first: those made since a moment, or to be followed up after it."""
    recent = (notes.c.at >= moment) | (notes.c.follow_up >= moment.date())
    return _by_learner(stored.read(db, _IS_CONTACT, recent))


def of_learners(db: sa.Connection, learners: Collection[str]) -> dict[str, list[Note]]:
    """By learner, newest first."""
    some = (stored.read(db, _IS_CONTACT, notes.c.learner.in_(each)) for each in chunks(learners))
    return _by_learner([note for found in some for note in found])


def by_author(db: sa.Connection, author: str, moment: datetime) -> list[Note]:
    """Those made since a moment, newest first."""
    return stored.read(db, _IS_CONTACT, notes.c.author == author, notes.c.at >= moment)


def follow_ups(db: sa.Connection, until: date, **only: str) -> list[Note]:
    """Those due by a date, earliest first, of learners who are still in a running year.

    A later contact in the same course, or by the same person, has settled one.
    """
    later = notes.alias()
    settles = same(later, notes, "course", "year") | same(later, notes, "author")
    newer = (same(later, notes, "learner"), later.c.id > notes.c.id, later.c.kind != "remark")
    enrolled = (same(roster, notes, "course", "year", "learner"), ~roster.c.withdrawn)
    running = (same(years, notes, "course", "year"), years.c.closes_at > clock.now())
    found = stored.read(
        db,
        notes.c.follow_up <= until,
        ~sa.exists().where(*newer, settles),
        sa.exists().where(*enrolled),
        sa.exists().where(*running),
        *(notes.c[name] == value for name, value in only.items()),
    )
    return sorted(found, key=lambda note: (note.follow_up, note.id))


def _by_learner(found: list[Note]) -> dict[str, list[Note]]:
    grouped = defaultdict(list)
    for note in found:
        grouped[note.learner].append(note)
    return grouped
