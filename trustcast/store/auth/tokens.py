"""API tokens, each with a name and scopes. Only a token's hash is stored."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from trustcast import clock
from trustcast.errors import InputError
from trustcast.store.auth.sessions import digest, new_secret
from trustcast.store.database import upsert
from trustcast.store.tables import tokens


class ApiToken(NamedTuple):
    name: str
    scopes: list[str]
    made_at: datetime
    expires_at: datetime | None


def make(db: sa.Connection, name: str, scopes: Sequence[str], days: int | None = None) -> str:
    """Return a new token. It cannot be read back."""
    token, now = f"tc_{new_secret()}", clock.now()
    new = upsert(db, tokens).values(
        name=name,
        digest=digest(token),
        scopes=sorted(set(scopes)),
        made_at=now,
        expires_at=now + timedelta(days=days) if days else None,
    )
    if not db.scalar(new.on_conflict_do_nothing().returning(tokens.c.digest)):
        raise InputError(f"There is already a token named {name!r}: revoke it, or use another name")
    return token


def find(db: sa.Connection, token: str) -> ApiToken | None:
    unexpired = sa.or_(tokens.c.expires_at.is_(None), tokens.c.expires_at > clock.now())
    query = sa.select(*tokens.c[ApiToken._fields]).where(tokens.c.digest == digest(token))
    row = db.execute(query.where(unexpired)).first()
    return ApiToken(*row) if row else None


def listed(db: sa.Connection) -> list[ApiToken]:
    query = sa.select(*tokens.c[ApiToken._fields]).order_by(tokens.c.name)
    return [ApiToken(*row) for row in db.execute(query)]


def revoke(db: sa.Connection, name: str) -> None:
    if not db.execute(sa.delete(tokens).where(tokens.c.name == name)).rowcount:
        raise InputError(f"There is no token named {name!r}")
