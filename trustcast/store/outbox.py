"""E-mails and channels' messages that wait. One is marked as sent only once it has gone."""

import time
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import uuid4

import sqlalchemy as sa

from trustcast import clock
from trustcast.store.tables import outbox

KEPT_DAYS = 30
MAX_BACKOFF_SECONDS = 600
PENDING = sa.and_(outbox.c.sent_at.is_(None), outbox.c.rejected_at.is_(None))


class Mail(NamedTuple):
    subject: str
    text: str
    html: str | None = None
    unsubscribe: str | None = None


class LeasedMail(NamedTuple):
    """An e-mail that one sender is working on. `attempts` identifies the lease."""

    id: int
    attempts: int
    at: datetime
    message_id: str
    recipients: list[str]
    subject: str
    text: str
    html: str | None
    unsubscribe: str | None
    channel: str | None


class DeliveryFailure(NamedTuple):
    cause: str
    permanent: bool = False


class Backlog(NamedTuple):
    channel: str | None  # None for e-mails
    messages: int
    error: str | None


class RejectedMail(NamedTuple):
    rejected_at: datetime
    recipients: list[str]
    subject: str
    error: str


def add(
    db: sa.Connection, recipients: Sequence[str], mail: Mail, *, channel: str | None = None
) -> None:
    heading = {"at": clock.now(), "message_id": uuid4().hex, "recipients": list(recipients)}
    db.execute(sa.insert(outbox).values(**heading, **mail._asdict(), channel=channel))


def _ready() -> sa.ColumnElement[bool]:
    return sa.and_(PENDING, outbox.c.not_before <= time.time())


def ready(db: sa.Connection) -> Sequence[int]:
    """The ids of the e-mails that can be sent now, oldest first."""
    mails = sa.select(outbox.c.id).filter_by(channel=None)
    return db.scalars(mails.where(_ready()).order_by(outbox.c.id)).all()


def next_for(db: sa.Connection, channel: str) -> int | None:
    """A channel's oldest message, if it can be sent now. The later ones keep their order."""
    oldest = sa.select(sa.func.min(outbox.c.id)).filter_by(channel=channel).where(PENDING)
    this = outbox.c.id == oldest.correlate(None).scalar_subquery()
    found: int | None = db.scalar(sa.select(outbox.c.id).where(this, _ready()))
    return found


def backlogs(db: sa.Connection) -> list[Backlog]:
    columns = (outbox.c.channel, sa.func.count(), sa.func.max(outbox.c.error))
    rows = db.execute(sa.select(*columns).where(PENDING).group_by(outbox.c.channel))
    return sorted((Backlog(*row) for row in rows), key=lambda each: each.channel or "")


def reject_for_other_channels(db: sa.Connection, known: Collection[str], now: datetime) -> None:
    """Only after a day, since another process may have other settings."""
    orphans = (outbox.c.channel.is_not(None), outbox.c.channel.not_in(known), PENDING)
    old = sa.update(outbox).where(*orphans, outbox.c.at < now - timedelta(days=1))
    error = "the channel is no longer in the settings"
    db.execute(old.values(rejected_at=now, error=error, attempts=outbox.c.attempts + 1))


def lease(db: sa.Connection, mail_id: int, seconds: float) -> LeasedMail | None:
    """Keep an e-mail from other senders for a while, unless one of them has it."""
    leased = {"not_before": time.time() + seconds, "attempts": outbox.c.attempts + 1}
    statement = sa.update(outbox).where(outbox.c.id == mail_id, _ready()).values(leased)
    row = db.execute(statement.returning(*outbox.c[LeasedMail._fields])).first()
    return LeasedMail(*row) if row else None


def renew(db: sa.Connection, mail: LeasedMail, seconds: float) -> None:
    this_lease = sa.update(outbox).filter_by(id=mail.id, attempts=mail.attempts)
    db.execute(this_lease.values(not_before=time.time() + seconds))


def record_attempt(
    db: sa.Connection, mail: LeasedMail, failures: Mapping[str, DeliveryFailure]
) -> None:
    """Keep a row for each way in which it failed, with the recipients concerned."""
    this = outbox.c.id == mail.id
    if not failures:  # the text is dropped, since it may be a sign-in link
        cleared: dict[str, object] = {"recipients": [], "text": ""}
        cleared |= dict.fromkeys(("error", "html", "unsubscribe"))
        db.execute(sa.update(outbox).where(this).values(sent_at=clock.now(), **cleared))
        return
    backoff = min(2 ** min(mail.attempts, 20), MAX_BACKOFF_SECONDS)
    first, *others = (
        {
            "recipients": [address for address in failures if failures[address] == failure],
            "error": failure.cause,
            "rejected_at": clock.now() if failure.permanent else None,
            "not_before": time.time() + backoff,
        }
        for failure in dict.fromkeys(failures.values())
    )
    if db.execute(sa.update(outbox).where(this).values(first)).rowcount and others:
        copy = {name: value for name, value in mail._asdict().items() if name != "id"}
        db.execute(sa.insert(outbox), [copy | other for other in others])


def rejected(db: sa.Connection) -> list[RejectedMail]:
    """Those that failed for good, the latest last."""
    rows = sa.select(*outbox.c[RejectedMail._fields]).where(outbox.c.rejected_at.is_not(None))
    return [RejectedMail(*row) for row in db.execute(rows.order_by("rejected_at", outbox.c.id))]


def retry_rejected(db: sa.Connection) -> int:
    """Make them pending again, and return how many there were."""
    statement = sa.update(outbox).where(outbox.c.rejected_at.is_not(None))
    return db.execute(statement.values(rejected_at=None, not_before=0)).rowcount


def expire(db: sa.Connection, now: datetime) -> None:
    """Drop e-mails that were sent, or have failed, for KEPT_DAYS."""
    old = sa.func.coalesce(outbox.c.sent_at, outbox.c.at) < now - timedelta(KEPT_DAYS)
    db.execute(
        sa.delete(outbox).where(old, outbox.c.sent_at.is_not(None) | (outbox.c.attempts > 0))
    )
