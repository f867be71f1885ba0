"""Random keys that the store makes for itself, so that every replica has the same."""

import hmac
import secrets

import sqlalchemy as sa

from trustcast.store import tables
from trustcast.store.database import upsert


def key(db: sa.Connection, name: str) -> bytes:
    """The key of that name. The first call makes it, and so needs a write."""
    query = sa.select(tables.secrets.c.secret).filter_by(name=name)
    while (found := db.scalar(query)) is None:
        new = upsert(db, tables.secrets).values(name=name, secret=secrets.token_bytes(32))
        db.execute(new.on_conflict_do_nothing())
    return bytes(found)


def digest(secret: bytes, text: str) -> str:
    return hmac.digest(secret, text.encode(), "sha256").hex()
