"""The ids of the years that a process streams to, kept in memory and in step with the store.

All years share the same sets, so that a batch is looked up at once. A random salt for each year,
added to its keys, keeps them apart. A year is forgotten by dropping its salt.
"""

import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, groupby
from typing import Any, Literal

import numpy as np
import sqlalchemy as sa

from trustcast.arrays import Flags, Ints, Keys
from trustcast.events import repeats
from trustcast.events.batch import YearId
from trustcast.events.ids import KeySet
from trustcast.store import bulk, tables
from trustcast.store.events import blocks
from trustcast.store.events.year_versions import YearVersion

IDLE_SECONDS = 3600  # after which a year's ids are dropped
MAX_KEYS = 2**26  # over all years; the least recently written are dropped first
_KEYS_AT_ONCE = 2**21  # read from the store
_blocks = tables.blocks.c
_Kind = Literal["streamed", "imported", "contents"]


class _Year:
    """Used under the year's lock in the store, with `lock` held until that is released."""

    def __init__(self) -> None:
        self.lock, self.used_at = threading.Lock(), 0.0
        self.clear()

    def clear(self) -> None:
        self.salt = secrets.randbits(64)
        self.size = self.version = self.contents_version = 0


class _Memory:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.years: OrderedDict[YearId, _Year] = OrderedDict()
        self.sets = {"streamed": KeySet(), "imported": KeySet(), "contents": KeySet()}


class KnownIds:
    """The stored ids of the years of one batch. `owners` are positions among those years."""

    def __init__(
        self, db: sa.Connection, memory: _Memory, years: Sequence[YearVersion], cached: list[_Year]
    ) -> None:
        self._db, self._memory, self._years, self._cached = db, memory, years, cached
        behind = []
        for at, (year, own) in enumerate(zip(years, cached, strict=True)):
            if not year.rewritten <= own.version < year.version:
                own.clear()
            if own.version < year.version - 1:
                behind.append((*year.name, own.version, at))
            own.version = year.version
        self._salts = np.array([own.salt for own in cached], np.uint64)
        unread = accumulate(0 if version else years[at].events for *_, version, at in behind)
        for _, some in groupby(behind, lambda _: next(unread) // _KEYS_AT_ONCE):
            self._read_keys(list(some))

    def salted(self, keys: Keys, owners: Ints | int) -> Keys:
        return np.asarray(keys + self._salts[owners])

    def contains(self, kind: _Kind, salted: Keys) -> Flags:
        with self._memory.lock:
            return self._memory.sets[kind].contains(salted)

    def admit(self, kind: _Kind, salted: Keys, owners: Ints) -> Flags:
        """Add keys, and say which are new."""
        with self._memory.lock:
            new = self._memory.sets[kind].admit(salted)
        counts = np.bincount(owners[new], minlength=len(self._cached)).tolist()
        for own, count in zip(self._cached, counts, strict=True):
            own.size += count
        return new

    def has_same_content(self, prints: repeats.Fingerprints, owners: Ints) -> Flags:
        """Which events state what the one that counts for their id does. Their keys are salted.

        Contents are read only once an id is repeated, so a stream with no repeats never pays.
        """
        unread, positions = [], {}
        for at in np.unique(owners).tolist():
            year, own = self._years[at], self._cached[at]
            unread.append((*year.name, own.contents_version, at))
            own.contents_version, positions[year.name] = year.version - 1, at
        _, later = _later(self._db.dialect.name)
        for part in blocks.STORED:
            wanted = (later, _blocks.part == part, _blocks.active > 0)
            for group in blocks.in_groups(self._db, *wanted, listed=unread):
                table, active = blocks.joined(group)
                stored = repeats.fingerprints([repeats.where(table, active)])
                years = np.array([positions[block.course, block.year] for block in group])
                years = years.repeat([block.active for block in group])
                stored["key"] = self.salted(stored["key"], years)
                self.admit("contents", _content(stored), years)
        return self.contains("contents", _content(prints))

    def _read_keys(self, behind: list[tuple[Any, ...]]) -> None:
        """What others have stored. A merged block also holds known ids."""
        rows = self._db.execute(_keys_since(self._db.dialect.name), {"listed": behind}).all()
        for kind in ("streamed", "imported"):
            if own := [row for row in rows if row[0] == (kind == "streamed")]:
                _, years, stored = zip(*own, strict=True)
                owners = np.repeat(years, [len(each) // 8 for each in stored])
                self.admit(kind, self.salted(blocks.keys_of(b"".join(stored)), owners), owners)


@cache
def _later(dialect: str) -> tuple[sa.ColumnElement[int], sa.ColumnElement[bool]]:
    """For listed years, each with a version and a position: that, and which blocks are later."""
    given = bulk.listed(dialect, course=sa.Text, year=sa.Text, version=sa.BigInteger, at=sa.Integer)
    same_year = (_blocks[name] == given[name] for name in YearId._fields)
    return given["at"], sa.and_(*same_year, _blocks.version > given["version"])


@cache
def _keys_since(dialect: str) -> sa.Select[bool, int, bytes]:
    position, later = _later(dialect)
    return sa.select(_blocks.import_id.is_(None), position, _blocks.key_bytes).where(later)


def _content(prints: repeats.Fingerprints) -> Keys:
    return repeats.combined(prints, "subject", "content")


class IdLease:
    """One transaction's use of the cache."""

    def __init__(self, memory: _Memory) -> None:
        self._memory = memory
        self._used: dict[YearId, _Year] = {}

    def known(self, db: sa.Connection, years: Sequence[YearVersion]) -> KnownIds:
        """Call this once before each write, with the versions that it will write."""
        memory, now, taken = self._memory, time.monotonic(), {}
        with memory.lock:
            for name in (year.name for year in years if year.name not in self._used):
                own = taken[name] = memory.years[name] = memory.years.get(name) or _Year()
                memory.years.move_to_end(name)
                own.used_at = now
        for name, own in taken.items():
            own.lock.acquire()  # whoever has it has ended their transaction
            self._used[name] = own
        return KnownIds(db, memory, years, [self._used[year.name] for year in years])

    def end(self, *, committed: bool) -> None:
        for own in self._used.values():
            if not committed:
                own.clear()
            own.lock.release()


class IdCache:
    def __init__(self, idle_seconds: float = IDLE_SECONDS, max_keys: int = MAX_KEYS) -> None:
        self._idle_seconds, self._max_keys = idle_seconds, max_keys
        self._memory = _Memory()

    def __len__(self) -> int:
        """The number of keys in memory."""
        memory = self._memory
        with memory.lock:
            return sum(map(len, memory.sets.values()))

    def lease(self) -> IdLease:
        return IdLease(self._memory)

    def evict(self) -> None:
        """Drop idle years, then the least recently written ones but the last, until they fit.

        Once a third of the keys are of dropped years, all are let go, to be read as needed.
        """
        memory, idle_since = self._memory, time.monotonic() - self._idle_seconds
        with memory.lock:
            size = sum(own.size for own in memory.years.values())
            while len(memory.years) > 1 and (
                size > self._max_keys or next(iter(memory.years.values())).used_at <= idle_since
            ):
                size -= memory.years.popitem(last=False)[1].size
            if sum(map(len, memory.sets.values())) > 1.5 * size:
                self._memory = _Memory()
