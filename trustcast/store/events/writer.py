"""Appending events to the store, each id once."""

import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from trustcast import clock
from trustcast.events import repeats
from trustcast.events.batch import RECORDS, Batch, Events, Refusal, YearId
from trustcast.events.repeats import Verdict
from trustcast.state import admission
from trustcast.store import tables
from trustcast.store.database import Store
from trustcast.store.events import blocks, counters, deduplication, year_versions
from trustcast.store.events.deduplication import Decision
from trustcast.store.events.id_cache import IdCache, YearIds
from trustcast.store.events.year_log import YearLog
from trustcast.store.events.year_versions import Growth, YearVersion
from trustcast.store.moodle import courses as moodle_courses
from trustcast.store.moodle import events as moodle_events
from trustcast.store.privacy import anonymised, returning
from trustcast.store.privacy.returning import Returning
from trustcast.store.privacy.tombstones import (
    ConcurrentErasureError,
    Tombstones,
    without,
)

T = TypeVar("T")
SEALED = "its year closed long ago and takes no more events"
ERASED = "its learner was erased"
PAYLOAD_BYTES = 2**20
_PARTS = ("records", "clicks", "prediction_events")  # in the order in which a batch offers them
_CHECKED = pc.SetLookupOptions(pa.array(admission.CHECKED))


@dataclass
class IngestResult:
    """What became of the events that were offered."""

    stored: int = 0
    corrected: int = 0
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
            "corrected": self.corrected,
        }


class EventWriter:
    """Threads can share one. A write waits only for others to the same years."""

    def __init__(self, store: Store, cache: IdCache | None = None) -> None:
        self.store, self.cache = store, IdCache() if cache is None else cache
        # SQLite has one writer at a time, and its own waiting is by polling.
        sqlite = store.engine.dialect.name == "sqlite"
        self._turn: AbstractContextManager[object] = threading.Lock() if sqlite else nullcontext()

    @contextmanager
    def transaction(self) -> Iterator["Transaction"]:
        used: dict[YearId, YearIds] = {}
        try:
            with self._turn, self.store.write() as db:
                transaction = Transaction(db, self.cache, used)
                yield transaction
                transaction.finish()
        except BaseException:
            for known in used.values():
                known.clear()
            raise
        finally:
            for known in used.values():
                known.lock.release()
        self.cache.evict()

    def append(self, batch: Batch) -> IngestResult:
        def write(transaction: Transaction) -> IngestResult:
            transaction.append(batch)
            return transaction.result

        return self.retrying(write)

    def retrying(self, write: "Callable[[Transaction], T]") -> T:
        """Do a write in a transaction, and again if an erasure overtook it."""
        while True:
            with suppress(ConcurrentErasureError), self.transaction() as transaction:
                return write(transaction)


class Transaction:
    """Set `import_id` for events that come from a file: they can correct, and be undone."""

    def __init__(self, db: sa.Connection, cache: IdCache, used: dict[YearId, YearIds]) -> None:
        self.db, self._cache, self._used = db, cache, used
        self.result = IngestResult()
        self.import_id: int | None = None
        self.before_commit: Callable[[], None] = lambda: None  # raises to roll back
        self._now = clock.now()
        self._caught_up: dict[YearId, int] = {}

    def append(self, batch: Batch) -> None:
        """Store a batch whose events all have ids, and quarantine what is refused."""
        self.result.ignored.update(batch.ignored)
        new_blocks: list[dict[str, Any]] = []
        grown, followed = [], moodle_courses.followed_among(self.db, batch.years)
        for year in year_versions.advance(self.db, batch.years, self._now):
            if offered := self._admitted(year, batch.years[year.name], year.name in followed):
                decision = self._decide(year, offered)
                added = self._count(year.name, offered, decision)
                new_blocks += self._blocks(year, offered, decision)
                grown.append(_growth(year, offered, decision, added))
        if new_blocks:
            self.db.execute(sa.insert(tables.blocks), new_blocks)
        year_versions.note(self.db, grown, self._now)
        self._quarantine(batch.refused)

    def finish(self) -> None:
        self._erased.confirm(self.db)
        counters.add(self.db, self.result.totals)
        self.before_commit()

    @cached_property
    def _erased(self) -> Tombstones:
        return Tombstones(self.db)

    @cached_property
    def returning(self) -> Returning:
        return Returning(self.db, self._erased)

    @cached_property
    def _anonymised(self) -> Collection[YearId]:
        return anonymised.years(self.db)

    def _known_ids(self, year: YearVersion) -> YearIds:
        if year.name not in self._used:
            known = self._cache.of(year.name)
            known.lock.acquire()  # whoever has it has ended their transaction
            self._used[year.name] = known
        if self._caught_up.get(year.name) != year.version:
            self._used[year.name].catch_up(self.db, year.version, year.rewritten)
            self._caught_up[year.name] = year.version
        return self._used[year.name]

    def _admitted(self, year: YearVersion, events: Events, followed: bool) -> Sequence[pa.Table]:
        """A table for each of `_PARTS`, of the events that the year can take; none if sealed."""
        if self._erased:
            size, events = events.size, Events(*map(self._erased.drop, events))
            self._refuse(year.name, ERASED, size - events.size)
        self.returning.note_enrolments(year.name, events.records)
        if self.returning:
            learners = {each for table in events for each in table["learner"].unique().to_pylist()}
            gone = [each for each in learners - {None} if self.returning.has(year.name, each)]
            size, events = events.size, Events(*(without(table, gone) for table in events))
            self._refuse(year.name, returning.REFUSED, size - events.size)
        if year.sealed:
            self._refuse(year.name, anonymised.REFUSED if year.anonymised else SEALED, events.size)
            return ()
        if followed:
            size, events = events.size, moodle_events.less_doubled(events)
            self._refuse(year.name, moodle_events.DOUBLED, size - events.size)
        predictions = self._admitted_predictions(year.name, events.predictions)
        return self._admitted_records(year, events.records), events.clicks, predictions

    def _admitted_records(self, year: YearVersion, records: pa.Table) -> pa.Table:
        """The records less those that the year cannot take, which are quarantined."""
        if not self._needs_checking(year, records):
            return records
        stored = blocks.tables(self.db, year.name, "records") if year.events else ()
        context = [admission.of_types(each, *admission.CONTEXT) for each in stored]
        known = pa.concat_tables([records[:0], *(t.select(RECORDS.names) for t in context)])
        admitted, refused = admission.admit(year.name, known, records)
        self._quarantine(refused)
        return admitted

    def _admitted_predictions(self, name: YearId, predictions: pa.Table) -> pa.Table:
        if not len(predictions):
            return predictions
        known = blocks.models(self.db, name)
        admitted, refused = admission.admit_predictions(name, known, predictions)
        self._quarantine(refused)
        return admitted

    def _needs_checking(self, year: YearVersion, records: pa.Table) -> bool:
        """A stream repeats the assessments that it implies in every batch."""
        if not len(records):
            return False
        checked = pc.is_in(records["type"], options=_CHECKED)
        if not any(chunk.true_count for chunk in checked.chunks):
            return False
        keys = records["key"].filter(checked).to_numpy()
        return bool(self.import_id) or not self._known_ids(year).streamed.contains(keys).all()

    def _decide(self, year: YearVersion, offered: Sequence[pa.Table]) -> Decision:
        if self.import_id:
            log = YearLog(self.db, year.name)
            return deduplication.for_import(log, offered, self.import_id, year.version)
        return deduplication.for_stream(self.db, year.name, self._known_ids(year), offered)

    def _count(self, name: YearId, offered: Sequence[pa.Table], decision: Decision) -> int:
        """Returns how many events are new."""
        counts = np.bincount(decision.verdicts, minlength=len(Verdict)).tolist()
        new: int = counts[Verdict.NEW]
        self.result.stored += new
        self.result.corrected += counts[Verdict.CORRECTED]
        self.result.repeated += counts[Verdict.REPEATED]
        if new < len(decision.verdicts):
            rejected = repeats.rejected(name, offered, decision.verdicts, decision.corrected_by)
            self.result.ignored.update(rejected.ignored)
            self._quarantine(rejected.refused)
        return new

    def _blocks(
        self, year: YearVersion, offered: Sequence[pa.Table], decision: Decision
    ) -> Iterator[dict[str, Any]]:
        heading = year.name._asdict() | {"version": year.version, "import_id": self.import_id}
        flags = (repeats.split(each, offered) for each in (decision.keep, decision.active))
        for part, table, keep, active in zip(_PARTS, offered, *flags, strict=True):
            table, active = repeats.where(table, keep), active[keep]
            for start in range(0, len(active), blocks.ROWS):
                some = table.slice(start, blocks.ROWS)
                some = blocks.arrived(some, self._now) if part == "records" else some
                yield heading | blocks.contents(some, part, active[start : start + blocks.ROWS])

    def _refuse(self, name: YearId, reason: str, events: int) -> None:
        """Refuse events that must not be kept even in the quarantine."""
        if events:
            self.result.refused[reason] += events
            self.result.examples.setdefault(reason, " ".join(name))

    def _may_keep(self, payload: bytes) -> bool:
        if self._anonymised and anonymised.stated_year(payload) in self._anonymised:
            return False
        return not self._erased.named_in(payload) and not self.returning.named_in(payload)

    def _quarantine(self, refused: list[Refusal]) -> None:
        for refusal in refused:
            self.result.refused[refusal.reason] += 1
            self.result.examples.setdefault(refusal.reason, refusal.place)
        rows = [
            refusal._asdict()
            | {"payload": refusal.payload[:PAYLOAD_BYTES], "at": self._now}
            | {"import_id": self.import_id}
            for refusal in refused
            if self._may_keep(refusal.payload)
        ]
        if rows:
            self.db.execute(sa.insert(tables.quarantine), rows)


def _growth(
    year: YearVersion, offered: Sequence[pa.Table], decision: Decision, added: int
) -> Growth:
    counting = list(map(repeats.where, offered, repeats.split(decision.active, offered)))
    return Growth(
        year.name,
        events=added,
        records=bool(len(counting[0])),
        rewrites=bool(decision.changed),
        earliest=year_versions.earliest([*counting, *decision.changed], year.timezone),
    )
