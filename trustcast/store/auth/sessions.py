"""Sign-in links and sessions: random secrets that expire, of which only a hash is stored."""

import hashlib
import secrets
from datetime import timedelta
from typing import Literal, NamedTuple

import sqlalchemy as sa

from trustcast import clock
from trustcast.store import tables
from trustcast.store.tables import links, outbox, sessions

Credential = Literal["link", "session"]
_TABLES = {"link": links, "session": sessions}
LINK_SUBJECT = "Sign in to Trustcast"
CLIENT_KEY = "sign-in"  # the name of the key that clients' addresses are hashed with
UNSENT_LINK = sa.and_(outbox.c.subject == LINK_SUBJECT, outbox.c.sent_at.is_(None))


class Principal(NamedTuple):
    """Whom a link or a session stands for. What they may see is looked up at each request."""

    email: str | None = None
    learner: str | None = None
    demo_role: str | None = None


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def digest(secret: str) -> str:
    """A plain hash will do: a secret is 256 random bits, and cannot be guessed."""
    return hashlib.sha256(secret.encode()).hexdigest()


def issue(
    db: sa.Connection, kind: Credential, principal: Principal, lasts: timedelta, **more: str
) -> str:
    """Make a link or a session, and return its secret."""
    drop_expired(db)
    secret, now = new_secret(), clock.now()
    row = {"digest": digest(secret), "made_at": now, "expires_at": now + lasts}
    db.execute(sa.insert(_TABLES[kind]).values(row | principal._asdict() | more))
    return secret


def find(db: sa.Connection, kind: Credential, secret: str) -> Principal | None:
    table = _TABLES[kind]
    row = db.execute(sa.select(*table.c[Principal._fields]).where(_valid(table, secret))).first()
    return Principal(*row) if row else None


def use_up(db: sa.Connection, kind: Credential, secret: str) -> Principal | None:
    """End a link or a session. Of two callers at once, only one learns whose it was."""
    table = _TABLES[kind]
    ended = sa.delete(table).where(_valid(table, secret)).returning(*table.c[Principal._fields])
    row = db.execute(ended).first()
    return Principal(*row) if row else None


def unused_links(db: sa.Connection, email: str, client: str) -> tuple[int, int]:
    """How many links are unused: those for this address, and those asked for by this client.

    Other callers wait until this write ends, so that concurrent requests cannot all pass a limit.
    """
    db.execute(sa.select(tables.secrets.c.name).filter_by(name=CLIENT_KEY).with_for_update())
    unused = sa.select(sa.func.count()).where(links.c.expires_at > clock.now())
    return (
        db.execute(unused.where(links.c.email == email)).scalar_one(),
        db.execute(unused.where(links.c.client == client)).scalar_one(),
    )


def drop_expired(db: sa.Connection) -> None:
    """Also drops unsent e-mails that are older than every link that still works."""
    for table in (links, sessions, tables.launches, tables.sign_in_attempts):
        db.execute(sa.delete(table).where(table.c.expires_at <= clock.now()))
    useful = sa.exists().where(links.c.made_at <= outbox.c.at)
    db.execute(sa.delete(outbox).where(UNSENT_LINK, ~useful))


def _valid(table: sa.Table, secret: str) -> sa.ColumnElement[bool]:
    return sa.and_(table.c.digest == digest(secret), table.c.expires_at > clock.now())
