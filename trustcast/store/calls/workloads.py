"""Each tutor's and adviser's counts for the week. They name no learner."""

from collections import Counter, defaultdict
from datetime import datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from trustcast import clock
from trustcast.calls.selection import APART
from trustcast.events.batch import YearId
from trustcast.store.auth import users
from trustcast.store.calls import contacts, entries
from trustcast.store.calls.entries import Entry
from trustcast.store.notes import Note

PATH = "/calls"  # of the page with a person's own list


class Workload(NamedTuple):
    email: str
    name: str | None
    calls: int
    open: int  # the calls that are not yet recorded
    trusted: int  # those of them whose data are not in doubt
    needed: float  # how many of the trusted are expected to be needed
    follow_ups: int
    no_shows: int  # these and the long gone are those who are not yet recorded
    gone: int
    doubtful: bool
    weeks: dict[YearId, int]  # the lists that their calls come from
    drawn_at: datetime | None  # when the latest of those opened


def follow_ups_due(db: sa.Connection, **only: str) -> list[Note]:
    """From a week before their date, unless the learner has come back on a list as a call."""
    due = contacts.follow_ups(db, clock.now().date() + timedelta(days=7), **only)
    listed = entries.of_learners(db, {note.learner for note in due})
    to_be_called = {entry.who.learner for entry in listed if not entry.outcome}
    return [note for note in due if note.learner not in to_be_called]


def workloads(db: sa.Connection) -> list[Workload]:
    """Of the staff who have anything on their page."""
    listed = defaultdict(list)
    for entry in entries.current(db):
        listed[entry.caller].append(entry)
    follow_ups = Counter(note.author for note in follow_ups_due(db))
    return [
        _workload(user, listed[user.email], follow_ups[user.email])
        for user in users.listed(db)
        if listed[user.email] or follow_ups[user.email]
    ]


def _workload(user: users.User, own: list[Entry], follow_ups: int) -> Workload:
    calls = [entry for entry in own if entry.kind not in APART]
    still_open = [entry for entry in calls if not entry.outcome]
    trusted = [entry for entry in still_open if not entry.doubt]
    return Workload(
        user.email,
        user.name,
        calls=len(calls),
        open=len(still_open),
        trusted=len(trusted),
        needed=sum(entry.need for entry in trusted),
        follow_ups=follow_ups,
        no_shows=sum(entry.kind == "no_show" and not entry.outcome for entry in own),
        gone=sum(entry.kind == "gone" and not entry.outcome for entry in own),
        doubtful=any(entry.doubt for entry in own),
        weeks={entry.who.year: entry.week for entry in own},
        drawn_at=max((entry.opened_at for entry in own), default=None),
    )
