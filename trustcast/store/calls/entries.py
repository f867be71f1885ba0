"""The calls on the current lists, and what has become of each."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from trustcast import clock
from trustcast.alerts.doubt import Cause
from trustcast.calls import selection
from trustcast.calls.contacts import Outcome
from trustcast.events.batch import YearId
from trustcast.results.risks import RISK_COLUMNS
from trustcast.risks.views import count_interval
from trustcast.store import roster
from trustcast.store.calls import contacts
from trustcast.store.facts.parts import chunks
from trustcast.store.notes import Note
from trustcast.store.roster import Enrolment
from trustcast.store.schema import of_year, same
from trustcast.store.tables import call_lists, calls, years
from trustcast.store.tables import roster as enrolments


@dataclass(frozen=True)
class Entry:
    who: Enrolment
    week: int
    kind: selection.Kind
    caller: str | None
    taken: bool
    risks: dict[str, float]  # the columns of the learner's row in the run's `at_risk` table
    opened_at: datetime  # this and the next two are the list's
    sd: float
    doubt: Cause | None
    contacts: list[Note]  # in any course, newest first

    @property
    def need(self) -> float:
        return max(self.risks["risk_not_pass"], self.risks["risk_leave"])

    @cached_property
    def settled_by(self) -> Note | None:
        """The last contact since the list opened: one in this course, or one that reached them."""
        for note in self.contacts:
            counts = note.year == self.who.year or note.kind == "contacted"
            if counts and note.at >= self.opened_at:
                return note
        return None

    @property
    def outcome(self) -> Outcome | None:
        return contacts.OUTCOMES[self.settled_by.kind] if self.settled_by else None


class Needed(NamedTuple):
    """How many of some calls are to learners who would not pass, with a 90% range."""

    expected: float
    low: int
    high: int

    @classmethod
    def of(cls, entries: Collection[Entry]) -> "Needed":
        needs = np.array([entry.need for entry in entries])
        sd = max((entry.sd for entry in entries), default=0)
        low, high = count_interval(needs.sum(), (needs * (1 - needs)).sum(), sd)
        return cls(float(needs.sum()), int(low), min(int(high), len(needs)))


def current(
    db: sa.Connection, name: YearId | None = None, *, withdrawn: bool = False, **only: str
) -> list[Entry]:
    """Most urgent first. `only` takes a `caller` or a `learner`."""
    stated = only | (name._asdict() if name else {})
    wanted = [calls.c[key] == value for key, value in stated.items()]
    return _read(db, *wanted, sa.true() if withdrawn else ~enrolments.c.withdrawn)


def of_caller(db: sa.Connection, caller: str, courses: Collection[str] | None) -> list[Entry]:
    """With those that have no caller in some courses or, given None, in any."""
    among = sa.true() if courses is None else calls.c.course.in_(courses)
    theirs = (calls.c.caller == caller) | (calls.c.caller.is_(None) & among)
    return _read(db, theirs, ~enrolments.c.withdrawn)


def of_groups(db: sa.Connection, name: YearId, groups: Collection[str] | None) -> list[Entry]:
    """None stands for every group."""
    among = sa.true() if groups is None else enrolments.c.group.in_(groups)
    return _read(db, of_year(calls, name), among, ~enrolments.c.withdrawn)


def of_learners(db: sa.Connection, learners: Collection[str]) -> list[Entry]:
    wanted = (calls.c.learner.in_(some) for some in chunks(learners))
    return [entry for each in wanted for entry in _read(db, each, ~enrolments.c.withdrawn)]


def _read(db: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Entry]:
    of_list = call_lists.c["opened_at", "sd", "doubt"]
    query = (
        sa.select(enrolments, *calls.c["week", "kind", "caller", "taken", "risks"], *of_list)
        .select_from(call_lists)
        .join(years, same(years, call_lists, "course", "year"))
        .join(calls, same(calls, call_lists, "course", "year", "week"))
        .join(enrolments, same(enrolments, calls, "course", "year", "learner"))
        .where(call_lists.c.closed_at.is_(None), years.c.ends_at > clock.now())
    )
    rows = db.execute(query.where(*conditions)).all()
    made = contacts.of_learners(db, {row.learner for row in rows})
    width = len(enrolments.c)
    found = [
        Entry(roster.enrolment(row), *row[width:], contacts=made[row.learner])  # type: ignore[misc]
        for row in rows
    ]
    return _by_urgency(found)


def _by_urgency(entries: list[Entry]) -> list[Entry]:
    not_pass, leave = (np.array([x.risks[name] for x in entries]) for name in RISK_COLUMNS)
    priorities = selection.priority(
        not_pass, leave, np.array([x.kind == "unanswered" for x in entries])
    )
    keys = [
        (x.kind == "gone", -priority, x.who.learner)
        for x, priority in zip(entries, priorities.tolist(), strict=True)
    ]
    return [entries[place] for place in sorted(range(len(entries)), key=keys.__getitem__)]


def take(db: sa.Connection, entry: Entry, caller: str) -> bool:
    """False if someone else has taken it since `entry` was read."""
    key = entry.who.year._asdict() | {"week": entry.week, "learner": entry.who.learner}
    unchanged = sa.update(calls).filter_by(**key, caller=entry.caller)
    return bool(db.execute(unchanged.values(caller=caller, taken=True)).rowcount)
