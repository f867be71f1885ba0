"""Keeping a learner in place while something is stored about them."""

import sqlalchemy as sa

from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.store.tables import roster


def hold(db: sa.Connection, name: YearId, learner: str) -> None:
    """Make an erasure wait for this write, so that it also erases what the write adds."""
    row = sa.select(roster.c.learner).filter_by(**name._asdict(), learner=learner)
    if db.scalar(row.with_for_update(read=True)) is None:
        raise InputError("This learner is no longer enrolled.")
