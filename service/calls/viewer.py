"""What one member of staff may see of calls and contacts, and which calls are theirs."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import timedelta

from service.access.people import Person
from trustcast import clock
from trustcast.calls.contacts import RESTING_WEEKS
from trustcast.events.batch import YearId
from trustcast.store import roster
from trustcast.store.auth import advisees
from trustcast.store.calls import contacts
from trustcast.store.calls.entries import Entry
from trustcast.store.database import Connection
from trustcast.store.notes import Note
from trustcast.store.roster import Enrolment


@dataclass(frozen=True)
class Viewer:
    person: Person
    advisees: set[str]

    @classmethod
    def of(cls, db: Connection, person: Person) -> "Viewer":
        email = person.signature
        return cls(person, advisees.pairs(db, email=email)[email] if person.advises else set())

    def advises(self, learner: str) -> bool:
        return self.person.role == "administrator" or learner in self.advisees

    def teaches(self, who: Enrolment) -> bool:
        return not who.withdrawn and self.person.teaches_group(who.year, who.group)

    def may_call(self, who: Enrolment) -> bool:
        return self.teaches(who) or self.advises(who.learner)

    def is_own(self, entry: Entry) -> bool:
        """A call with no caller is that of whoever may make it."""
        return entry.caller in (None, self.person.signature) and self.may_call(entry.who)

    def wrote(self, note: Note) -> bool:
        return note.author == self.person.signature

    def may_read(self, note: Note, who: Enrolment) -> bool:
        """Of a contact with a learner whom they may call."""
        in_course = note.year == who.year and not note.by_adviser and self.teaches(who)
        own = self.wrote(note) and self.person.teaches(note.year)
        if note.course_only and self.person.role != "administrator":
            return in_course or own
        return in_course or own or self.advises(who.learner)

    def readable(self, made: Iterable[Note], enrolments: Iterable[Enrolment]) -> list[Note]:
        """Of one learner's contacts in several courses."""
        by_year = {who.year: who for who in enrolments}
        other = next(iter(by_year.values()))
        return [note for note in made if self.may_read(note, by_year.get(note.year, other))]

    def someone_else_was_in_touch(self, made: Iterable[Note], who: Enrolment) -> bool:
        """All that a teacher learns of an adviser's contacts, and of those in other courses."""
        since = clock.now() - timedelta(weeks=RESTING_WEEKS)
        recent = (note for note in made if note.kind == "contacted" and note.at >= since)
        return any(not self.may_read(note, who) for note in recent)

    def in_touch_with(self, db: Connection, name: YearId, learners: Collection[str]) -> set[str]:
        """Those of a year's learners with whom someone else was in touch."""
        made = contacts.of_learners(db, learners)
        return {
            who.learner
            for who in roster.with_ids(db, set(made))
            if who.year == name and self.someone_else_was_in_touch(made[who.learner], who)
        }
