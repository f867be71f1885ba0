"""How far Moodle has been read, how the last sync went, and whose turn it is."""

import fcntl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

import sqlalchemy as sa

from trustcast.private_files import open_private
from trustcast.store.database import Store, lock, upsert
from trustcast.store.moodle.records import SyncStatus, Watermark
from trustcast.store.tables import moodle_sync, moodle_watermarks

_ABANDONED_AFTER = timedelta(days=7)


@contextmanager
def turn(store: Store) -> Iterator[None]:
    """Wait until no other sync runs. The lock ends with its process, however that ends."""
    if store.engine.dialect.name == "sqlite":
        with open_private(Path(f"{store.engine.url.database}-sync"), "ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield
    else:
        with store.write() as db:
            db.execute(sa.text("SET LOCAL idle_in_transaction_session_timeout = 0"))
            lock(db, "sync")
            yield


def status(db: sa.Connection) -> SyncStatus | None:
    """None if no sync was ever tried."""
    row = db.execute(sa.select(*moodle_sync.c["attempted_at", "succeeded_at", "error"])).first()
    return SyncStatus(*row) if row else None


def is_in_use(last: SyncStatus | None, now: datetime, *, configured: bool) -> bool:
    """A process that does not know Moodle's address cannot tell whether another still syncs."""
    return configured or (last is not None and now - last.attempted_at <= _ABANDONED_AFTER)


def note_attempt(db: sa.Connection, started: datetime) -> None:
    new = upsert(db, moodle_sync).values(id=1, attempted_at=started)
    db.execute(new.on_conflict_do_update(index_elements=["id"], set_={"attempted_at": started}))


def note_success(db: sa.Connection, started: datetime) -> None:
    db.execute(sa.update(moodle_sync).values(succeeded_at=started, error=None))


def note_failure(db: sa.Connection, error: str) -> None:
    db.execute(sa.update(moodle_sync).values(error=error))


def watermarks(db: sa.Connection) -> dict[str, Watermark]:
    return {row.name: row.watermark for row in db.execute(sa.select(moodle_watermarks))}


def save_watermarks(db: sa.Connection, marks: Mapping[str, Watermark]) -> None:
    new = upsert(db, moodle_watermarks)
    db.execute(
        new.on_conflict_do_update(
            index_elements=["name"], set_={"watermark": new.excluded.watermark}
        ),
        [{"name": name, "watermark": each} for name, each in marks.items()],
    )
