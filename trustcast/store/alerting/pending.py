"""Notices that wait for the end of a run. Each is stored in the transaction that causes it."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from trustcast import clock
from trustcast.results.notices import Notice
from trustcast.store.tables import pending_notices, runs


class PendingNotice(NamedTuple):
    languages: dict[str, str]  # by recipient
    notice: Notice


def add(db: sa.Connection, notices: Iterable[Notice], languages: Mapping[str, str]) -> None:
    rows = [{"at": clock.now(), "languages": dict(languages), "notice": each} for each in notices]
    if rows and languages:
        db.execute(sa.insert(pending_notices), rows)


def waiting_since(db: sa.Connection) -> datetime | None:
    found: datetime | None = db.scalar(sa.select(sa.func.min(pending_notices.c.at)))
    return found


def stalled_at(db: sa.Connection) -> datetime | None:
    found: datetime | None = db.scalar(sa.select(sa.func.min(pending_notices.c.stalled_at)))
    return found


def set_stalled_at(db: sa.Connection, moment: datetime | None) -> None:
    db.execute(sa.update(pending_notices).values(stalled_at=moment))


def take(db: sa.Connection) -> list[PendingNotice]:
    """Remove them all, and return them oldest first."""
    rows = db.execute(sa.delete(pending_notices).returning(*pending_notices.c))
    return [PendingNotice(row.languages, row.notice) for row in sorted(rows, key=lambda x: x.id)]


def run_under_way(db: sa.Connection) -> bool:
    """A run that has failed, or waits for a feed, does not count."""
    return bool(db.scalar(sa.exists().where(runs.c.state.in_(["waiting", "running"])).select()))


def last_published(db: sa.Connection) -> datetime | None:
    found: datetime | None = db.scalar(
        sa.select(sa.func.max(runs.c.finished_at)).filter_by(origin="service")
    )
    return found
