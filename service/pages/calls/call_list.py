"""One page of a list of calls, with its follow-ups and those who are listed apart."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from service.access.people import Person
from service.access.recording import Log
from service.calls import rows
from service.calls.recording import follow_up_range
from service.calls.viewer import Viewer
from service.context import Context
from service.pages.year_status import brief_statuses
from trustcast import clock
from trustcast.calls import selection
from trustcast.events.batch import YearId
from trustcast.store import overview, roster
from trustcast.store.auth import users
from trustcast.store.calls import contacts, entries, lists
from trustcast.store.calls.entries import Entry, Needed
from trustcast.store.calls.workloads import follow_ups_due
from trustcast.store.database import Connection
from trustcast.store.notes import Note
from trustcast.store.roster import Enrolment

CALLS_A_PAGE, GONE_A_PAGE = 50, 10


class Pages(BaseModel):
    """As they stand in the address."""

    page: int = Field(default=1, ge=1)
    gone_page: int = Field(default=1, ge=1)


class Page(NamedTuple):
    rows: list[rows.CallRow]
    number: int
    last: int


class Noted(NamedTuple):
    who: Enrolment
    note: Note


@dataclass(frozen=True)
class CallList:
    """A viewer's own calls or, with `year`, all those of their groups in that year."""

    viewer: Viewer
    year: YearId | None
    entries: list[Entry]
    callers: dict[str, str]  # the names of those whom the viewer may know of, by address

    @classmethod
    def read(cls, db: Connection, person: Person, year: YearId | None = None) -> "CallList":
        viewer, me = Viewer.of(db, person), {person.signature: person.name}
        if year is None:
            return cls(viewer, None, list(filter(viewer.is_own, _candidates(db, person))), me)
        found = entries.of_groups(db, year, person.visible_groups(year))
        colleagues = {
            user.email: user.name or user.email
            for user in users.listed(db)
            if person.role == "administrator"
            or Person("", user.role, None, user.grants).teaches(year)
        }
        return cls(viewer, year, found, colleagues | me)

    def values(self, db: Connection, context: Context, pages: Pages) -> dict[str, Any]:
        """For `calls/parts.html`."""
        calls = [entry for entry in self.entries if entry.kind not in selection.APART]
        gone = [entry for entry in self.entries if entry.kind in selection.APART]
        still_open = [entry for entry in calls if not entry.outcome]
        trusted = [entry for entry in still_open if not entry.doubt]
        follow_ups, recorded = self._follow_ups(db), self._also_recorded(db)
        named = {x.who.year for x in self.entries} | {x.who.year for x in follow_ups + recorded}
        courses = {name.course for name in named} | self._own_courses
        statuses = brief_statuses(db, context, overview.Selection(self.year, courses))
        years = {year.name: year for year in statuses}
        listing = [x for x in statuses if x.name in named or self.viewer.person.teaches(x.name)]
        running = [year for year in listing if year.phase == "running"]
        return {
            "viewer": self.viewer,
            "callers": self.callers,
            "years": years,
            "running": running,
            "on_holiday": [
                x for x in running if x.run and selection.is_holiday(x.course.calendar, x.run.week)
            ],
            "has_list": bool(calls or lists.current(db).keys() & {x.name for x in running}),
            "listed": len(calls),
            "open": len(still_open),
            "needed": Needed.of(trusted),
            "trusted": len(trusted),
            "in_doubt": len(still_open) - len(trusted),
            "calls": self._page(db, calls, pages.page, CALLS_A_PAGE),
            "gone": self._page(db, gone, pages.gone_page, GONE_A_PAGE),
            "apart": Counter(entry.kind for entry in gone),
            "follow_ups": follow_ups,
            "also_recorded": recorded,
            "follow_up_range": follow_up_range,
        }

    @property
    def _own_courses(self) -> set[str]:
        return {self.year.course} if self.year else {x.course for x in self.viewer.person.grants}

    def _page(self, db: Connection, found: Sequence[Entry], number: int, size: int) -> Page:
        last = max(math.ceil(len(found) / size), 1)
        first = (min(number, last) - 1) * size
        shown = rows.with_facts(db, found[first : first + size], self.viewer)
        return Page(shown, min(number, last), last)

    def _follow_ups(self, db: Connection) -> list[Noted]:
        only = self.year._asdict() if self.year else {"author": self.viewer.person.signature}
        return self._visible(db, follow_ups_due(db, **only))

    def _also_recorded(self, db: Connection) -> list[Noted]:
        """Their contacts of the last day that no call shows, so that a wrong one can be undone."""
        shown = {entry.settled_by for entry in self.entries}
        own = contacts.by_author(db, self.viewer.person.signature, clock.now() - timedelta(days=1))
        here = [note for note in own if self.year in (None, note.year)]
        return self._visible(db, [note for note in here if note not in shown])

    def _visible(self, db: Connection, found: list[Note]) -> list[Noted]:
        enrolled = {(x.year, x.learner): x for x in roster.with_ids(db, {n.learner for n in found})}
        return [
            Noted(who, note)
            for note in found
            if (who := enrolled.get((note.year, note.learner)))
            and self.viewer.may_call(who)
            and self.viewer.may_read(note, who)
        ]


def _candidates(db: Connection, person: Person) -> list[Entry]:
    courses = None if person.role == "administrator" else {each.course for each in person.grants}
    return entries.of_caller(db, person.signature, courses)


def record_view(log: Log, values: dict[str, Any]) -> None:
    shown = (*values["calls"].rows, *values["gone"].rows)
    shown += (*values["follow_ups"], *values["also_recorded"])
    log.record_by_year("view", "list of calls", rows.by_year(each.who for each in shown))
