"""E-mails that wait to be sent. One is stored with its cause, and marked only once it has gone."""

import time
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import uuid4

import sqlalchemy as sa

from trustcast import clock
from trustcast.store.tables import outbox

KEPT_DAYS = 30
LONGEST_WAIT_SECONDS = 600


class Mail(NamedTuple):
    subject: str
    text: str
    html: str | None = None


def add(db: sa.Connection, recipients: Sequence[str], mail: Mail) -> None:
    heading = {"at": clock.now(), "message_id": uuid4().hex, "recipients": list(recipients)}
    db.execute(sa.insert(outbox).values(heading | mail._asdict()))


def _ready() -> sa.ColumnElement[bool]:
    return sa.and_(outbox.c.sent_at.is_(None), outbox.c.not_before <= time.time())


def any_ready(db: sa.Connection) -> bool:
    return bool(db.scalar(sa.select(sa.exists().where(_ready()))))


def take(db: sa.Connection, hold_seconds: float) -> sa.Row[Any] | None:
    """The oldest e-mail that is ready, held from other senders for a while."""
    oldest = sa.select(sa.func.min(outbox.c.id)).where(_ready()).scalar_subquery()
    held = {"not_before": time.time() + hold_seconds, "attempts": outbox.c.attempts + 1}
    statement = sa.update(outbox).where(outbox.c.id == oldest, _ready()).values(held)
    return db.execute(statement.returning(outbox)).first()


def sent(db: sa.Connection, number: int) -> None:
    """Note that an e-mail has gone, and drop what it said: that may be a sign-in link."""
    done: dict[str, Any] = {
        "sent_at": clock.now(),
        "error": None,
        "recipients": [],
        "text": "",
        "html": None,
    }
    db.execute(sa.update(outbox).where(outbox.c.id == number).values(done))


def failed(db: sa.Connection, mail: sa.Row[Any], recipients: Sequence[str], error: str) -> None:
    """Try again later, for those who did not get it."""
    wait = min(2 ** min(mail.attempts, 20), LONGEST_WAIT_SECONDS)
    again = {"not_before": time.time() + wait, "error": error, "recipients": list(recipients)}
    db.execute(sa.update(outbox).where(outbox.c.id == mail.id).values(again))


def expire(db: sa.Connection, now: datetime) -> None:
    """Drop e-mails that were sent, or have failed, for KEPT_DAYS."""
    old = sa.func.coalesce(outbox.c.sent_at, outbox.c.at) < now - timedelta(KEPT_DAYS)
    db.execute(
        sa.delete(outbox).where(old, outbox.c.sent_at.is_not(None) | (outbox.c.attempts > 0))
    )
