"""What people have entered in forms and not yet sent."""

from datetime import timedelta
from typing import NamedTuple

import sqlalchemy as sa

from trustcast import clock
from trustcast.store.database import upsert
from trustcast.store.tables import drafts

LIFETIME = timedelta(days=7)
Fields = dict[str, list[str]]


class Draft(NamedTuple):
    id: str
    owner: str
    action: str  # the address that the form is sent to
    learner: str | None
    fields: Fields | None


def save(db: sa.Connection, draft: Draft, copy: str) -> None:
    """Save from one copy of a form, or close the draft if it has no fields.

    A copy that has closed its draft cannot reopen it, since a save may arrive after the form.
    """
    changes = {
        "fields": draft.fields,
        "saved_at": clock.now(),
        "sent_from": copy if draft.fields is None else None,
    }
    insert = upsert(db, drafts).values(draft._asdict() | changes)
    unsent = drafts.c.sent_from.is_distinct_from(copy)
    db.execute(insert.on_conflict_do_update(index_elements=["id"], set_=changes, where=unsent))


def of_owner(db: sa.Connection, owner: str) -> list[Draft]:
    """Oldest first."""
    query = sa.select(*drafts.c[Draft._fields]).filter_by(owner=owner).order_by("saved_at")
    query = query.where(drafts.c.fields.is_not(None), drafts.c.saved_at > clock.now() - LIFETIME)
    return [Draft(*row) for row in db.execute(query)]


def delete_under(db: sa.Connection, address: str, **only: str) -> None:
    """Delete the drafts of every form whose action starts with this address."""
    under = drafts.c.action.startswith(address, autoescape=True)
    db.execute(sa.delete(drafts).where(under).filter_by(**only))


def drop_expired(db: sa.Connection) -> None:
    db.execute(sa.delete(drafts).where(drafts.c.saved_at <= clock.now() - LIFETIME))
