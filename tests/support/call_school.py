"""A simulated school whose learners take two courses, to be moved on week by week."""

import re
from datetime import UTC, datetime, timedelta
from functools import cache

from jobs import calls
from jobs.simulator.years import school
from jobs.weekly.scheduler import run_due
from service.context import Context
from service.settings import Settings
from tests.support import events, stores, visiting
from trustcast.calls.selection import APART
from trustcast.events import export
from trustcast.events.batch import YearId
from trustcast.store import notes
from trustcast.store.auth import advisees
from trustcast.store.auth.users import Grant
from trustcast.store.calls import capacities, entries

START = datetime(2026, 9, 7, tzinfo=UTC)
WEEKS = 14
PHYSICS, ART = YearId("physics", "2026"), YearId("art", "2026")


@cache
def _simulated(seed):
    """A whole year's events: each run reads only those before its week's end."""
    end = START + timedelta(weeks=WEEKS, days=2)
    settings = {"courses": 1, "past_years": 0, "weeks": WEEKS, "week": WEEKS, "fault": None}
    batches = school(learners=60, now=end, seed=seed, **settings)
    return [event for batch in batches for event in export.events(batch)]


class CallSchool:
    """Learner `s7` is the same person in each course. Groups are `red` and `blue`."""

    def __init__(self, url, monkeypatch, **settings):
        self.context = Context.open(Settings(database_url=stores.migrated(url), **settings))
        self.store, self._monkeypatch = self.context.store, monkeypatch
        self.set_clock(0)

    def set_clock(self, week, day=0):
        """To noon on a day of the week in which the list of `week` is used."""
        self.now = START + timedelta(weeks=week, days=day, hours=12)
        self._monkeypatch.setenv("TRUSTCAST_NOW", self.now.isoformat())

    def add_course(self, name=PHYSICS, *, without=(), prefix="s", **details):
        found = []
        for event in _simulated(seed=len(name.course)):
            event = event | name._asdict() | (details if event["type"] == "course" else {})
            if "learner" in event:
                number = int(re.search(r"\d+$", event["learner"])[0])
                event["learner"] = f"{prefix}{number}"
                if event["type"] == "enrolment":
                    event["group"] = "red" if number % 2 else "blue"
            found += [] if event["type"] in without else [event]
        self.context.writer.append(events.batch_of(found))
        return self

    def add_event(self, kind, name=PHYSICS, **fields):
        at = (self.now - timedelta(minutes=1)).isoformat()
        new = events.event(kind, **name._asdict(), **fields) | {"time": at}
        self.context.writer.append(events.batch_of([new]))

    def add_tutor(self, who, *grants, calls=None):
        grants = [Grant(*each) for each in grants or [PHYSICS]]
        email = visiting.add_user(self.context, f"{who}@staff.example", "teacher", *grants)
        self.set_capacity(email, calls)
        return email

    def add_adviser(self, who, learners, calls=None):
        email = visiting.add_user(self.context, f"{who}@staff.example", "adviser")
        with self.store.write() as db:
            advisees.give(db, email, learners)
        self.set_capacity(email, calls)
        return email

    def set_capacity(self, whose, number):
        with self.store.write() as db:
            (capacities.set_for_tutor if "@" in whose else capacities.set_for_course)(
                db, whose, number
            )
        calls.refresh(self.store)

    def run(self, week=None, day=0):
        if week is not None:
            self.set_clock(week, day)
        outcomes = run_due(self.store, self.context.settings.options, self.now)
        assert not any(each.failed for each in outcomes), outcomes
        calls.refresh(self.store)  # the scheduler only logs a failure to draw
        return self

    def entries(self, *, gone=False, **only):
        with self.store.read() as db:
            return [x for x in entries.current(db, **only) if (x.kind in APART) == gone]

    def listed(self, **which):
        return [entry.who.learner for entry in self.entries(**which)]

    def record(self, entry, kind, author=None, **more):
        with self.store.write() as db:
            who = entry.who
            notes.add(db, who.year, who.learner, author or entry.caller or "t", kind, "", **more)
