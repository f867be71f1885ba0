"""Keeps the store from growing for ever."""

from datetime import datetime, timedelta

from trustcast.store import outbox
from trustcast.store.alerting import acknowledgements
from trustcast.store.auth import sessions
from trustcast.store.database import Store
from trustcast.store.events import compaction, quarantine
from trustcast.store.forms import drafts, receipts

# A year is not sealed this soon after its last write, so that an import can still be undone.
SETTLING_DAYS = 90


def maintain(store: Store, now: datetime, keep_ids_days: int, keep_quarantine_days: int) -> None:
    with store.read() as db:
        to_merge = compaction.fragmented(db)
        quiet_since = now - timedelta(min(SETTLING_DAYS, keep_ids_days))
        to_seal = compaction.sealable(db, now - timedelta(keep_ids_days), quiet_since)
    for name, part in to_merge:
        with store.write() as db:
            compaction.merge(db, name, part)
    for name in to_seal:
        with store.write() as db:
            compaction.seal(db, name)
    with store.write() as db:
        quarantine.expire(db, now - timedelta(keep_quarantine_days))
        outbox.expire(db, now)
        acknowledgements.expire(db, now)
        sessions.drop_expired(db)
        drafts.drop_expired(db)
        receipts.drop_expired(db)
