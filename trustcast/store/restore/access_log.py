"""Keeps the access log's entries that came after the backup."""

import sqlalchemy as sa

from trustcast.store import tables
from trustcast.store.database import upsert

_AT_ONCE = 5000


class AccessHistory:
    """Read from the store that is replaced, and merged into the restored one."""

    def __init__(self, db: sa.Connection) -> None:
        logs = (tables.access_lists, tables.access_log, tables.access_inbox)
        self._rows = {table: db.execute(sa.select(table)).all() for table in logs}

    def apply(self, db: sa.Connection) -> None:
        for table, rows in self._rows.items():
            for first in range(0, len(rows), _AT_ONCE):
                values = [row._asdict() for row in rows[first : first + _AT_ONCE]]
                db.execute(upsert(db, table).on_conflict_do_nothing(), values)
