"""Where an entry is safe at once, without waiting for the store's other writers.

SQLite has one writer at a time, so there the inbox is a second file beside the store.
"""

from contextlib import suppress

import msgspec
import sqlalchemy as sa

from trustcast.errors import StoreUnavailableError
from trustcast.store.access_log import entries
from trustcast.store.access_log.entries import Entry
from trustcast.store.database import Store
from trustcast.store.tables import access_inbox

_BATCH_BYTES = 2**22
_BATCH_ENTRIES = 500


def put(store: Store, *new: Entry) -> None:
    if rows := [{"id": entry.id, "entry": msgspec.json.encode(entry)} for entry in new]:
        with store.side_write(access_inbox) as db:
            db.execute(sa.insert(access_inbox), rows)


def waiting(store: Store) -> int:
    if not store.has_side():
        return 0
    with store.side_write(access_inbox) as db:
        return db.execute(sa.select(sa.func.count()).select_from(access_inbox)).scalar_one()


def file(store: Store, *, wait: bool = True) -> None:
    """Move what is in the inbox now to the log. An entry leaves only once it is in the log."""
    left = waiting(store)
    while left > 0 and (batch := _oldest(store)):
        with store.write(wait=wait) as db:
            entries.add(db, batch)
        with store.side_write(access_inbox) as db:
            db.execute(sa.delete(access_inbox).where(access_inbox.c.id.in_([e.id for e in batch])))
        left -= len(batch)


def file_unless_busy(store: Store) -> bool:
    with suppress(StoreUnavailableError):
        file(store, wait=False)
        return True
    return False


def _oldest(store: Store) -> list[Entry]:
    query = sa.select(access_inbox.c.entry).order_by(access_inbox.c.id).limit(_BATCH_ENTRIES)
    batch, size = list[bytes](), 0
    with (
        store.side_write(access_inbox) as db,
        db.execute(query.execution_options(yield_per=10)) as rows,
    ):
        for (packed,) in rows:
            batch.append(packed)
            if (size := size + len(packed)) > _BATCH_BYTES:
                break
    return [msgspec.json.decode(each, type=Entry) for each in batch]
