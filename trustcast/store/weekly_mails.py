"""The tutors' weekly e-mail: who is owed one, and who has stopped it."""

import hashlib
from datetime import datetime, timedelta
from secrets import token_urlsafe

import sqlalchemy as sa

from trustcast import clock
from trustcast.store.calls import workloads
from trustcast.store.database import upsert
from trustcast.store.schema import same
from trustcast.store.tables import call_lists, calls, outbox, users, weekly_mails

_WEEK = timedelta(days=7)
_NEXT_WEEK = timedelta(days=6, hours=12)  # a week, less any change of the clocks


def owed(db: sa.Connection) -> dict[str, datetime]:
    """For each of them, the end of the latest week that their calls come from."""
    fresh = (call_lists.c.closed_at.is_(None), call_lists.c.opened_at > clock.now() - _WEEK)
    last = sa.func.max(call_lists.c.week_end).label("week_end")
    if (latest := db.scalar(sa.select(last).where(*fresh))) is None:
        return {}
    ends = {note.author: latest for note in workloads.follow_ups_due(db)}
    listed = sa.select(calls.c.caller, last).where(*fresh).group_by(calls.c.caller)
    listed = listed.join_from(call_lists, calls, same(calls, call_lists, "course", "year", "week"))
    ends |= {row.caller: row.week_end for row in db.execute(listed)}
    rows = {row.address_digest: row for row in db.execute(sa.select(weekly_mails))}

    def is_owed(email: str) -> bool:
        if (row := rows.get(_digest(email))) is None:
            return True
        return not row.stopped and (
            row.week_end is None or ends[email] - row.week_end >= _NEXT_WEEK
        )

    staff = db.scalars(sa.select(users.c.email))
    return {email: ends[email] for email in staff if email in ends and is_owed(email)}


def record(db: sa.Connection, email: str, week_end: datetime) -> str:
    """Note that the week is dealt with. Returns the token that stops their e-mail."""
    return _set(db, email, week_end=week_end)


def is_stopped(db: sa.Connection, email: str) -> bool:
    own = sa.select(weekly_mails.c.stopped).filter_by(address_digest=_digest(email))
    return bool(db.scalar(own))


def is_stopped_by_token(db: sa.Connection, token: str) -> bool | None:
    """None for a token that is nobody's."""
    found: bool | None = db.scalar(sa.select(weekly_mails.c.stopped).filter_by(token=token))
    return found


def start(db: sa.Connection, email: str) -> None:
    _set(db, email, stopped=False)


def stop(db: sa.Connection, email: str) -> None:
    stop_by_token(db, _set(db, email, stopped=True))


def stop_by_token(db: sa.Connection, token: str) -> bool:
    """An e-mail that has not gone yet is dropped. Returns whether the token is somebody's."""
    if not db.execute(sa.update(weekly_mails).filter_by(token=token).values(stopped=True)).rowcount:
        return False
    db.execute(sa.delete(outbox).where(outbox.c.unsubscribe.endswith(token, autoescape=True)))
    return True


def _set(db: sa.Connection, email: str, **values: object) -> str:
    new = {"address_digest": _digest(email), "token": token_urlsafe(24), "stopped": False}
    insert = upsert(db, weekly_mails).values(new | values)
    statement = insert.on_conflict_do_update(index_elements=["address_digest"], set_=values)
    return str(db.scalar(statement.returning(weekly_mails.c.token)))


def _digest(email: str) -> str:
    return hashlib.sha256(email.encode()).hexdigest()
