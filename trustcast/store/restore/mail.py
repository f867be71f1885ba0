"""Keeps a restored store from sending again what the replaced one had sent."""

from typing import Any

import sqlalchemy as sa

from trustcast.events.batch import YearId
from trustcast.store import tables
from trustcast.store.auth.sessions import UNSENT_LINK
from trustcast.store.programs import results as programs
from trustcast.store.runs import notified

_TAKEN_OVER = (tables.outbox, tables.pending_notices, tables.acknowledgements, tables.weekly_mails)


class MailHistory:
    """Read from the store that is replaced, and applied to the restored one."""

    def __init__(self, db: sa.Connection) -> None:
        self._rows = {table: _rows(db, table) for table in _TAKEN_OVER}
        self._notified = {name: notified.identities(db, name) for name in _notified_years(db)}
        self._program_notices = programs.notices(db)

    def apply(self, db: sa.Connection) -> None:
        """Take over what waits, and each alert as people last heard of it and answered it."""
        for table, rows in self._rows.items():
            db.execute(sa.delete(table))
            if rows:
                db.execute(sa.insert(table), rows)
        for name in _notified_years(db) | self._notified.keys():
            notified.update(db, name, self._notified.get(name, ()))
        programs.set_notices(db, self._program_notices)


def _rows(db: sa.Connection, table: sa.Table) -> list[dict[str, Any]]:
    """In order, to be numbered afresh."""
    query = sa.select(*(each for each in table.c if each.name != "id")).order_by(*table.primary_key)
    rows = db.execute(query.where(~UNSENT_LINK) if table is tables.outbox else query)
    return [row._asdict() for row in rows]


def _notified_years(db: sa.Connection) -> set[YearId]:
    rows = db.execute(sa.select(*tables.notified_alerts.c["course", "year"]))
    return {YearId(*row) for row in rows}
