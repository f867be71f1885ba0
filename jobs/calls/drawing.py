"""Drawing the lists that are due. One is drawn again when its run, tutors or capacities change."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from jobs.calls import tutors
from trustcast import clock
from trustcast.calls import at_risk, selection
from trustcast.calls.contacts import RESTING_WEEKS, Contact, RecentContacts
from trustcast.calls.selection import APART, Call, Pool
from trustcast.course.calendar import Calendar
from trustcast.events.batch import YearId
from trustcast.store import overview, roster
from trustcast.store.calls import capacities, contacts, entries, lists
from trustcast.store.calls.entries import Entry
from trustcast.store.calls.lists import CallList
from trustcast.store.database import Connection, Store
from trustcast.store.notes import Note
from trustcast.store.runs import results, risks
from trustcast.trust.weekly_predictions import Columns

_CONTACTS_READ = timedelta(weeks=RESTING_WEEKS + 3)  # a list may be drawn late in its week
LONGEST_WAIT = timedelta(minutes=30)  # for other courses' runs


class _Drawn(NamedTuple):
    name: YearId
    call_list: CallList
    is_new: bool
    calls: list[Call]
    risks: dict[str, dict[str, float]]  # by learner


def refresh(store: Store, *, settled: bool = True) -> None:
    """If another process draws meanwhile, this one starts again from what that one wrote.

    Lists share learners and tutors, and the first drawn would have first pick. So until the week's
    runs have `settled`, a list waits for the others.
    """
    while True:
        with store.read() as db:
            school = _School(db)
            drawn = list(school.draw(settled=settled))
        ended = school.current.keys() - school.runs.keys()
        if not (drawn or ended):
            return
        with store.write() as db:
            lists.lock(db)
            if lists.current(db) == school.current:
                for name in ended:
                    (lists.close if name in school.published else lists.forget)(db, name)
                for each in drawn:
                    (lists.open_new if each.is_new else lists.update)(db, each.name, each.call_list)
                    lists.save_calls(db, each.name, each.call_list.week, each.calls, each.risks)
                return


class _School:
    """Every running year at one moment of the store. Finding nothing due takes a few queries."""

    def __init__(self, db: Connection) -> None:
        self._db, self.current, self.published = db, lists.current(db), lists.last_runs(db)
        self.runs = {name: run for name, run in self.published.items() if run.running}
        self._tutors, self._capacities = tutors.of_years(db, self.runs), capacities.read(db)

    def draw(self, *, settled: bool) -> Iterator[_Drawn]:
        bases = {name: self._basis(name) for name in self.runs}
        due = [x for x in bases if x not in self.current or self.current[x].basis != bases[x]]
        since = clock.now() - LONGEST_WAIT
        if not due or (not settled and all(self.runs[x].finished_at > since for x in due)):
            return
        pools, chosen = [self._pool(name) for name in due], defaultdict(list)
        for call in self._select(pools):
            chosen[call.year].append(call)
        for pool in pools:
            name, week = pool.year, self.runs[pool.year].week
            doubt = self._states[name].doubt.of_predictions(week)
            call_list = CallList(week, self._week_end(name), bases[name], self._sd(name), doubt)
            calls = chosen[name]
            yield _Drawn(name, call_list, not self._continues(name), calls, _risks(pool, calls))

    def _select(self, pools: list[Pool]) -> list[Call]:
        due = {pool.year for pool in pools}
        staying = [x for name in self.runs.keys() - due for x in self._entries[name]]
        used = Counter[YearId | str | None](x.caller for x in staying if x.kind not in APART)
        room = replace(self._capacities, used=used)
        busy = {email for name in due for email in self._tutors[name].everyone}
        sharing = [x for x in self.runs if x not in due and busy & self._tutors[x].everyone]
        if any(not self._continues(name) for name in due) and sharing:
            others = [replace(self._pool(name), listed={}) for name in sharing]
            apart = {x.who.learner for x in staying if x.who.year not in sharing}
            room = selection.leave_room(pools, others, room, apart)
        return selection.select(pools, room, {x.who.learner for x in staying})

    def _basis(self, name: YearId) -> str:
        run, own, stated = self.runs[name], self._tutors[name], self._capacities
        of_tutors = [stated.of_tutors.get(email) for email in sorted(own.everyone)]
        parts = (run.week, run.finished_at, own, stated.of_courses.get(name.course), of_tutors)
        return hashlib.sha256(repr((*parts, run.details)).encode()).hexdigest()

    def _calendar(self, name: YearId) -> Calendar:
        return self._states[name].year.definition.calendar

    def _week_end(self, name: YearId) -> datetime:
        return self._calendar(name).week_end(self.runs[name].week)

    def _continues(self, name: YearId) -> bool:
        """Whether the year's current list is for the week of its last run."""
        stored = self.current.get(name)
        return stored is not None and stored[:2] == (self.runs[name].week, self._week_end(name))

    def _pool(self, name: YearId) -> Pool:
        week, calendar = self.runs[name].week, self._calendar(name)
        groups, own = roster.groups(self._db, name), self._tutors[name]
        wanted = () if selection.is_holiday(calendar, week) else groups
        table = _rows_of(wanted, results.artifact(self._db, name, week, at_risk.ARTIFACT))
        made = (note for x in table["learner"].tolist() for note in self._contacts[x][::-1])
        listed = self._entries[name] if self._continues(name) else []
        return Pool(
            year=name,
            at_risk=table,
            learners=len(groups),
            recent=RecentContacts.of((_contact(note, name, calendar) for note in made), week),
            firing=self._states[name].firing,
            gone_before=lists.gone_before(self._db, name, week),
            listed={entry.who.learner: _call(entry) for entry in listed},
            callers=lambda learner: own.of(learner, groups[learner]),
        )

    def _sd(self, name: YearId) -> float:
        """A run from before there were risks has none, and its list was opened with one."""
        opened_with = self.current[name].sd if self._continues(name) else 0
        return risks.shared_error(self._db, name, self.runs[name].week) or opened_with

    @cached_property
    def _states(self) -> dict[YearId, overview.YearState]:
        return overview.years(self._db, overview.Selection(courses={x.course for x in self.runs}))

    @cached_property
    def _contacts(self) -> dict[str, list[Note]]:
        return contacts.since(self._db, clock.now() - _CONTACTS_READ)

    @cached_property
    def _entries(self) -> dict[YearId, list[Entry]]:
        """A learner who has withdrawn keeps their place only if they were called."""
        found = defaultdict(list)
        for entry in entries.current(self._db, withdrawn=True):
            if entry.outcome or not entry.who.withdrawn:
                found[entry.who.year].append(entry)
        return found


def _rows_of(learners: Collection[str], stored: pa.Table | None) -> Columns:
    """As plain arrays, since a data frame for each of many small courses is slow."""
    if stored is None:
        return at_risk.NOBODY
    wanted = np.array([each in learners for each in stored["learner"].to_pylist()], bool)
    columns = zip(stored.column_names, stored.columns, strict=True)
    return {name: column.to_numpy()[wanted] for name, column in columns}


def _risks(pool: Pool, calls: list[Call]) -> dict[str, dict[str, float]]:
    """For each learner who is called: their two risks, and the reasons for them."""
    rows = np.flatnonzero(pool.among({call.learner for call in calls}))
    names = [x for x in map(str, pool.at_risk) if x.startswith(("risk_", "reason_"))]
    numbers = np.array([pool.numbers(name) for name in names])[:, rows].T.tolist()
    return {
        pool.ids[row]: dict(zip(names, own, strict=True))
        for row, own in zip(rows, numbers, strict=True)
    }


def _call(entry: Entry) -> Call:
    fixed = entry.taken or entry.outcome is not None
    return Call(entry.who.year, entry.who.learner, entry.kind, entry.caller, fixed)


def _contact(note: Note, name: YearId, calendar: Calendar) -> Contact:
    follow_up = (note.follow_up - calendar.start).days // 7 if note.follow_up else None
    week, outcome = int(calendar.day(note.at) // 7), contacts.OUTCOMES[note.kind]
    return Contact(note.learner, week, outcome, note.author, follow_up, note.year == name)
