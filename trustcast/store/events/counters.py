"""The store's running totals."""

import sqlalchemy as sa

from trustcast.store import tables
from trustcast.store.database import upsert


def add(db: sa.Connection, amounts: dict[str, int]) -> None:
    rows = [{"name": name, "total": amount} for name, amount in sorted(amounts.items()) if amount]
    if rows:
        insert = upsert(db, tables.counters)
        more = {"total": tables.counters.c.total + insert.excluded.total}
        db.execute(insert.on_conflict_do_update(index_elements=["name"], set_=more), rows)


def totals(db: sa.Connection) -> dict[str, int]:
    return {row.name: row.total for row in db.execute(sa.select(tables.counters))}
