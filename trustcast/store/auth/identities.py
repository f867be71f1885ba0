"""Which user or learner each identity is. Each of those has at most one identity per issuer."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from trustcast.store.database import upsert
from trustcast.store.tables import launches, learner_identities, roster, sessions, staff_identities


class Identity(NamedTuple):
    issuer: str
    subject: str


def user(db: sa.Connection, identity: Identity) -> str | None:
    """The address of the user that it is linked to."""
    linked = sa.select(staff_identities.c.email).filter_by(**identity._asdict())
    email: str | None = db.scalar(linked)
    return email


def link_user(db: sa.Connection, identity: Identity, email: str) -> bool:
    """Returns False if the user has another identity from this issuer."""
    insert = upsert(db, staff_identities).values(email=email, **identity._asdict())
    db.execute(insert.on_conflict_do_nothing())
    return user(db, identity) == email


def learners(db: sa.Connection, identity: Identity) -> list[str]:
    """The ids that it is linked to and that some year has, the latest year's first."""
    linked = sa.select(learner_identities.c.learner).filter_by(**identity._asdict())
    enrolled = sa.select(roster.c.learner).where(roster.c.learner.in_(linked))
    return list(dict.fromkeys(db.scalars(enrolled.order_by(roster.c.year.desc()))))


def link_learners(db: sa.Connection, identity: Identity, ids: Collection[str]) -> bool:
    """Returns False if one of them has another identity from this issuer. Then roll back."""
    rows = [{"learner": each, **identity._asdict()} for each in sorted(ids)]
    db.execute(upsert(db, learner_identities).on_conflict_do_nothing(), rows)
    return set(ids) <= set(learners(db, identity))


def unlink_user(db: sa.Connection, email: str) -> int:
    """Also signs the user out. Returns how many identities they had."""
    for table in (sessions, launches):
        db.execute(sa.delete(table).filter_by(email=email))
    return db.execute(sa.delete(staff_identities).filter_by(email=email)).rowcount


def unlink_learner(db: sa.Connection, learner: str) -> int:
    """Also signs the learner out. Returns how many identities they had."""
    addresses = sa.select(roster.c.email).filter_by(learner=learner)
    db.execute(sa.delete(sessions).where(sessions.c.email.in_(addresses)))
    for table in (sessions, launches):
        db.execute(sa.delete(table).filter_by(learner=learner))
    return db.execute(sa.delete(learner_identities).filter_by(learner=learner)).rowcount
