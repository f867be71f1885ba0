"""Appending events to the store, each id once."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from trustcast import clock
from trustcast.events.batch import Batch, Events, Refusal, YearId
from trustcast.events.ids import KeySet
from trustcast.store import tables
from trustcast.store.database import Store, lock, upsert
from trustcast.store.events import blocks
from trustcast.store.privacy import tombstones
from trustcast.store.schema import of_year

SEALED = "its year closed long ago and takes no more events"
ERASED = "its learner was erased"
PAYLOAD_BYTES = 2**20


@dataclass
class IngestResult:
    """What became of the events that were offered."""

    stored: int = 0
    repeated: int = 0
    ignored: Counter[str] = field(default_factory=Counter)
    refused: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)  # the first place for each refusal

    @property
    def totals(self) -> dict[str, int]:
        return {
            "stored": self.stored,
            "repeated": self.repeated,
            "ignored": self.ignored.total(),
            "refused": self.refused.total(),
        }


@dataclass
class _Seen:
    version: int = 0
    keys: KeySet = field(default_factory=KeySet)


class EventWriter:
    """Keeps the seen ids of the years that it writes to in memory, in step with the store."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._seen: dict[YearId, _Seen] = {}
        self._lock = threading.Lock()

    @contextmanager
    def transaction(self, *, exclusive: bool = False) -> Iterator["Transaction"]:
        """One transaction. An exclusive one holds back all others, and the start of any run."""
        with self._lock:
            try:
                with self.store.write() as db:
                    lock(db, "import", shared=not exclusive)
                    transaction = Transaction(db, self._seen)
                    yield transaction
                    count(db, transaction.result.totals)
            except BaseException:
                self._seen.clear()
                raise

    def append(self, batch: Batch) -> IngestResult:
        with self.transaction() as transaction:
            transaction.append(batch)
        return transaction.result


class Transaction:
    def __init__(self, db: sa.Connection, seen: dict[YearId, _Seen]) -> None:
        self.db, self._seen = db, seen
        self.result = IngestResult()
        self.import_id: int | None = None
        self._now = clock.now()

    def append(self, batch: Batch) -> None:
        """Store a batch whose events all have ids, and quarantine what it refused."""
        self.result.ignored.update(batch.ignored)
        self._quarantine(batch.refused)
        erased = tombstones.Tombstones(self.db)
        new_blocks: list[dict[str, Any]] = []
        for year in self._lock_years(sorted(batch.years)):
            name = YearId(year.course, year.year)
            events = Events(*map(erased.drop, batch.years[name]))
            self._refuse(name, ERASED, batch.years[name].size - events.size)
            if year.sealed:
                self._refuse(name, SEALED, events.size)
            else:
                new_blocks += self._blocks(name, year, events)
        if new_blocks:
            self.db.execute(sa.insert(tables.blocks), new_blocks)
            self._note(new_blocks)

    def _lock_years(self, names: list[YearId]) -> list[sa.Row[Any]]:
        """Take each year's next version, in one order so that two writers cannot deadlock."""
        if not names:
            return []
        years = tables.years
        statement = upsert(self.db, years).on_conflict_do_update(
            index_elements=YearId._fields, set_={"version": years.c.version + 1}
        )
        wanted = years.c["course", "year", "version", "rewritten", "sealed"]
        rows = [name._asdict() | {"version": 1, "first_stored": self._now} for name in names]
        return list(self.db.execute(statement.returning(*wanted), rows))

    def _blocks(self, name: YearId, year: sa.Row[Any], events: Events) -> Iterator[dict[str, Any]]:
        seen = self._catch_up(name, year)
        heading = name._asdict() | {"version": year.version, "import_id": self.import_id}
        for part, table in (("records", events.records), ("clicks", events.clicks)):
            if not table.num_rows:
                continue
            if part == "records":
                table = blocks.arrived(table, self._now)
            new = seen.admit(table["key"].to_numpy())
            self.result.stored += int(new.sum())
            self.result.repeated += int((~new).sum())
            kept: dict[bool, pa.Table] = {False: table if new.all() else table.filter(new)}
            if not new.all() and (self.import_id or self._has_imports(name)):
                kept[True] = table.filter(~new)
            for duplicates, rows in kept.items():
                for start in range(0, rows.num_rows, blocks.ROWS):
                    contents = blocks.contents(rows.slice(start, blocks.ROWS), part)
                    yield heading | contents | {"duplicates": duplicates}

    def _has_imports(self, name: YearId) -> bool:
        imported = (of_year(tables.blocks, name), tables.blocks.c.import_id.is_not(None))
        return bool(self.db.scalar(sa.select(sa.exists().where(*imported))))

    def _catch_up(self, name: YearId, year: sa.Row[Any]) -> KeySet:
        """Read the ids that other writers have stored since this one last wrote."""
        seen = self._seen.get(name)
        if seen is None or not year.rewritten <= seen.version < year.version:
            seen = self._seen[name] = _Seen()
        if seen.version < year.version - 1:
            table = tables.blocks
            unread = sa.select(table.c.key_bytes).where(
                of_year(table, name), table.c.version > seen.version, ~table.c.duplicates
            )
            seen.keys.add(blocks.keys_of(b"".join(self.db.scalars(unread))))
        seen.version = year.version
        return seen.keys

    def _note(self, new_blocks: list[dict[str, Any]]) -> None:
        years = tables.years
        changed = sa.case((sa.bindparam("records"), years.c.version), else_=years.c.records_version)
        statement = (
            sa.update(years)
            .where(years.c.course == sa.bindparam("c"), years.c.year == sa.bindparam("y"))
            .values(events=years.c.events + sa.bindparam("size"), records_version=changed)
            .values(last_stored=self._now)
        )
        rows = [
            {"c": b["course"], "y": b["year"], "size": b["size"], "records": b["part"] == "records"}
            for b in new_blocks
            if not b["duplicates"]
        ]
        if rows:
            self.db.execute(statement, rows)

    def _refuse(self, name: YearId, reason: str, events: int) -> None:
        """Refuse events that must not be kept even in the quarantine."""
        if events:
            self.result.refused[reason] += events
            self.result.examples.setdefault(reason, " ".join(name))

    def _quarantine(self, refused: list[Refusal]) -> None:
        for refusal in refused:
            self.result.refused[refusal.reason] += 1
            self.result.examples.setdefault(refusal.reason, refusal.place)
        erased = tombstones.Tombstones(self.db) if refused else None
        rows = [
            refusal._asdict()
            | {"payload": refusal.payload[:PAYLOAD_BYTES], "at": self._now}
            | {"import_id": self.import_id}
            for refusal in refused
            if erased and not erased.named_in(refusal.payload)
        ]
        if rows:
            self.db.execute(sa.insert(tables.quarantine), rows)


def count(db: sa.Connection, amounts: dict[str, int]) -> None:
    """Add to the store's running totals."""
    rows = [{"name": name, "total": amount} for name, amount in sorted(amounts.items()) if amount]
    if rows:
        insert = upsert(db, tables.counters)
        more = {"total": tables.counters.c.total + insert.excluded.total}
        db.execute(insert.on_conflict_do_update(index_elements=["name"], set_=more), rows)


def counted(db: sa.Connection) -> dict[str, int]:
    return {row.name: row.total for row in db.execute(sa.select(tables.counters))}
