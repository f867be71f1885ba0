"""Keeps a restored store from sending again what the replaced one had sent."""

import sqlalchemy as sa

from trustcast.events.batch import YearId
from trustcast.store import tables
from trustcast.store.auth.sessions import UNSENT_LINK
from trustcast.store.programs import results as programs
from trustcast.store.runs import notified


class MailHistory:
    """Read from the store that is replaced, and applied to the restored one."""

    def __init__(self, db: sa.Connection) -> None:
        columns = [column for column in tables.outbox.c if column.name != "id"]
        mails = sa.select(*columns).where(~UNSENT_LINK).order_by(tables.outbox.c.id)
        self._outbox = [row._asdict() for row in db.execute(mails)]
        self._notified = {name: notified.identities(db, name) for name in _notified_years(db)}
        self._program_notices = programs.notices(db)

    def apply(self, db: sa.Connection) -> None:
        """Take over the outbox, and the state of each alert as its recipients last heard it."""
        db.execute(sa.delete(tables.outbox))
        if self._outbox:
            db.execute(sa.insert(tables.outbox), self._outbox)
        for name in _notified_years(db) | self._notified.keys():
            notified.update(db, name, self._notified.get(name, ()))
        programs.set_notices(db, self._program_notices)


def _notified_years(db: sa.Connection) -> set[YearId]:
    rows = db.execute(sa.select(*tables.notified_alerts.c["course", "year"]))
    return {YearId(*row) for row in rows}
