"""A learner's consent to be shown their prediction, for one year of one course."""

import sqlalchemy as sa

from trustcast import clock
from trustcast.events.batch import YearId
from trustcast.store import roster
from trustcast.store.database import upsert
from trustcast.store.tables import consents


def given(db: sa.Connection, name: YearId, learner: str) -> bool:
    at = sa.select(consents.c.at).filter_by(**name._asdict(), learner=learner)
    return db.scalar(at) is not None


def give(db: sa.Connection, name: YearId, learner: str) -> None:
    roster.lock_learner(db, name, learner)
    consent = upsert(db, consents).values(**name._asdict(), learner=learner, at=clock.now())
    db.execute(consent.on_conflict_do_nothing())


def withdraw(db: sa.Connection, name: YearId, learner: str) -> None:
    db.execute(sa.delete(consents).filter_by(**name._asdict(), learner=learner))
