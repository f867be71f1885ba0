"""Which forms have been sent, so that every replica gives a repeat the first one's answer."""

from datetime import timedelta

import sqlalchemy as sa

from trustcast import clock
from trustcast.store.database import upsert
from trustcast.store.tables import receipts

LEASE = timedelta(minutes=2)  # after which the process that held a form is taken for dead
LIFETIME = timedelta(hours=1)


def claim(db: sa.Connection, digest: str) -> bool:
    """Whether the caller is the one to handle this form."""
    drop_expired(db)
    new = upsert(db, receipts).values(digest=digest, expires_at=clock.now() + LEASE)
    return db.scalar(new.on_conflict_do_nothing().returning(receipts.c.digest)) is not None


def record(db: sa.Connection, digest: str, answer: str) -> None:
    kept = {"answer": answer, "expires_at": clock.now() + LIFETIME}
    db.execute(sa.update(receipts).filter_by(digest=digest).values(kept))


def release(db: sa.Connection, digest: str) -> None:
    db.execute(sa.delete(receipts).filter_by(digest=digest))


def answer(db: sa.Connection, digest: str) -> str | None:
    query = sa.select(receipts.c.answer).filter_by(digest=digest)
    found: str | None = db.scalar(query.where(receipts.c.expires_at > clock.now()))
    return found


def drop_expired(db: sa.Connection) -> None:
    db.execute(sa.delete(receipts).where(receipts.c.expires_at <= clock.now()))
