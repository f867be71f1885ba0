"""Entries of the access log: adding them, and deleting old ones."""

import secrets
import time
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

import msgspec
import sqlalchemy as sa

from trustcast import clock
from trustcast.events.batch import YearId
from trustcast.store.access_log import lists
from trustcast.store.database import lock, upsert
from trustcast.store.privacy import anonymised
from trustcast.store.privacy.tombstones import Tombstones
from trustcast.store.tables import access_lists, access_log

Action = Literal["view", "download", "change", "erase", "sign-in", "role-change"]


class Actor(NamedTuple):
    """A member of staff's address, a token's name or a system account. A learner has no `user`."""

    user: str | None
    role: str


def _new_id() -> str:
    """Sorts in the order of making, even while `TRUSTCAST_NOW` holds the clock still."""
    return f"{time.time_ns():016x}{secrets.token_hex(4)}"


class Entry(msgspec.Struct, frozen=True):
    """`what` is the product's own wording. It never holds a path, a search or a learner's id."""

    actor: Actor
    action: Action
    what: str
    year: YearId | None = None
    learners: list[str] | None = None
    account: str | None = None
    at: datetime = msgspec.field(default_factory=clock.now)
    id: str = msgspec.field(default_factory=_new_id)


def add(db: sa.Connection, entries: Sequence[Entry]) -> None:
    """Adding an entry twice changes nothing. Erased and anonymised learners are only counted."""
    lock(db, "access log", shared=True)
    erased = Tombstones(db)
    unlisted = anonymised.years(db, {entry.year for entry in entries if entry.year})
    rows = [
        {
            **entry.actor._asdict(),
            **lists.year_values(entry.year),
            **{name: getattr(entry, name) for name in ("id", "at", "action", "what", "account")},
            "learners": None if entry.learners is None else len(set(entry.learners)),
            "list_id": None
            if entry.year in unlisted
            else lists.save(db, entry.year, entry.learners or (), erased),
        }
        for entry in entries
    ]
    db.execute(upsert(db, access_log).on_conflict_do_nothing(), rows)
    if any(row["list_id"] for row in rows):
        erased.confirm(db)


def expire(db: sa.Connection, before: datetime) -> int:
    """Delete older entries, and the lists that only they were about."""
    if not count_before(db, before):
        return 0
    lock(db, "access log")
    count = db.execute(sa.delete(access_log).where(access_log.c.at < before)).rowcount
    in_use = sa.exists().where(access_log.c.list_id == access_lists.c.id)
    db.execute(sa.delete(access_lists).where(~in_use))
    return count


def count_before(db: sa.Connection, before: datetime) -> int:
    return db.execute(sa.select(sa.func.count()).where(access_log.c.at < before)).scalar_one()
