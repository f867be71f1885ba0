"""The ids of the years that a process streams to, kept in memory and in step with the store."""

import threading
import time
from collections import OrderedDict

import sqlalchemy as sa

from trustcast.arrays import Flags, Keys
from trustcast.events import repeats
from trustcast.events.batch import YearId
from trustcast.events.ids import KeySet
from trustcast.store import tables
from trustcast.store.events import blocks
from trustcast.store.schema import YEAR, of_year

IDLE_SECONDS = 3600  # after which a year's ids are dropped
MAX_KEYS = 2**26  # over all years; the least recently written are dropped first
_blocks = tables.blocks.c
_KEYS_SINCE = sa.select(_blocks.import_id.is_(None), _blocks.key_bytes).where(
    of_year(tables.blocks, YEAR), _blocks.version > sa.bindparam("version")
)


class YearIds:
    """Used under the year's lock in the store, with `lock` held until that is released."""

    def __init__(self, name: YearId) -> None:
        self._name, self.lock = name, threading.Lock()
        self.used_at = time.monotonic()
        self.clear()

    def clear(self) -> None:
        self.streamed, self.imported = KeySet(), KeySet()
        self._version = 0
        self._contents, self._contents_version = KeySet(), 0

    def __len__(self) -> int:
        return len(self.streamed) + len(self.imported) + len(self._contents)

    def catch_up(self, db: sa.Connection, version: int, rewritten: int) -> None:
        """Read the ids that others have stored, before writing `version` of the year."""
        if not rewritten <= self._version < version:
            self.clear()
        if self._version < version - 1:
            rows = db.execute(_KEYS_SINCE, self._name._asdict() | {"version": self._version}).all()
            for streamed, keys in ((True, self.streamed), (False, self.imported)):
                if unread := b"".join(data for s, data in rows if s == streamed):
                    keys.admit(blocks.keys_of(unread))  # a merged block also holds known ids
        self._version = version

    def has_same_content(self, db: sa.Connection, prints: repeats.Fingerprints) -> Flags:
        """Which events state what the one that counts for their id does.

        Contents are read only once an id is repeated, so a stream with no repeats never pays.
        """
        stored = tables.blocks
        unread = (of_year(stored, self._name), stored.c.version > self._contents_version)
        for block in blocks.each(db, *unread, stored.c.active > 0):
            self._contents.admit(_content(repeats.fingerprints([blocks.active_table(block)])))
        self._contents_version = self._version - 1
        return self._contents.contains(_content(prints))


def _content(prints: repeats.Fingerprints) -> Keys:
    return repeats.combined(prints, "subject", "content")


class IdCache:
    def __init__(self, idle_seconds: float = IDLE_SECONDS, max_keys: int = MAX_KEYS) -> None:
        self._idle_seconds, self._max_keys = idle_seconds, max_keys
        self._years: OrderedDict[YearId, YearIds] = OrderedDict()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        """The number of keys in memory."""
        with self._lock:
            return sum(map(len, self._years.values()))

    def of(self, name: YearId) -> YearIds:
        with self._lock:
            if name not in self._years:
                self._years[name] = YearIds(name)
            self._years.move_to_end(name)
            self._years[name].used_at = time.monotonic()
            return self._years[name]

    def evict(self) -> None:
        """Drop idle years, then the least recently written ones but the last, until they fit."""
        size, idle_since = len(self), time.monotonic() - self._idle_seconds
        with self._lock:
            for name, ids in list(self._years.items())[:-1]:
                if size <= self._max_keys and ids.used_at > idle_since:
                    break
                size -= len(self._years.pop(name))
