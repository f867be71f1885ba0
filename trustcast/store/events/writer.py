"""Appending events to the store, each id once."""

import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from trustcast import clock
from trustcast.arrays import Flags
from trustcast.events import repeats
from trustcast.events.batch import RECORDS, Batch, Events, Refusal, YearId
from trustcast.events.by_year import EventsByYear
from trustcast.events.repeats import Verdict
from trustcast.events.values import truths
from trustcast.state import admission
from trustcast.store import tables
from trustcast.store.database import Store
from trustcast.store.events import blocks, counters, deduplication, year_versions
from trustcast.store.events.deduplication import Decision
from trustcast.store.events.id_cache import IdCache, IdLease, KnownIds
from trustcast.store.events.year_log import YearLog
from trustcast.store.events.year_versions import Growth, YearVersion
from trustcast.store.moodle import courses as moodle_courses
from trustcast.store.moodle import events as moodle_events
from trustcast.store.privacy import anonymised, returning
from trustcast.store.privacy.returning import Returning
from trustcast.store.privacy.tombstones import (
    ConcurrentErasureError,
    Tombstones,
)

T = TypeVar("T")
SEALED = "its year closed long ago and takes no more events"
ERASED = "its learner was erased"
PAYLOAD_BYTES = 2**20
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
    quarantined: int = 0  # of the refused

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
        ids, committed = self.cache.lease(), False
        try:
            with self._turn, self.store.write() as db:
                transaction = Transaction(db, ids)
                yield transaction
                transaction.finish()
            committed = True
        finally:
            ids.end(committed=committed)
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

    def __init__(self, db: sa.Connection, ids: IdLease) -> None:
        self.db, self._ids = db, ids
        self.result = IngestResult()
        self.import_id: int | None = None
        self.before_commit: Callable[[], None] = lambda: None  # raises to roll back
        self._now = clock.now()

    def append(self, batch: Batch) -> None:
        """Store a batch whose events all have ids, and quarantine what is refused."""
        self.result.ignored.update(batch.ignored)
        followed = moodle_courses.followed_among(self.db, batch.years)
        locked = {
            year.name: year for year in year_versions.advance(self.db, batch.years, self._now)
        }
        # An import is compared with a year's whole log, and so goes a year at a time.
        apart = ({name: batch.years[name]} for name in sorted(locked))
        for some in filter(None, apart if self.import_id else [batch.years]):
            self._write(EventsByYear.of(some), [locked[name] for name in some], followed)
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

    def _write(
        self, offered: EventsByYear, years: list[YearVersion], followed: Collection[YearId]
    ) -> None:
        offered = self._less_unwanted(offered, years, followed)
        if all(year.sealed for year in years):
            return
        if self.import_id:
            offered, log = self._admitted(offered, years, None), YearLog(self.db, years[0].name)
            decision = deduplication.for_import(log, offered, self.import_id, years[0].version)
        else:
            known = self._ids.known(self.db, years)
            offered = self._admitted(offered, years, known)
            decision = deduplication.for_stream(self.db, known, offered)
        self._count(offered, decision)
        kept, active = offered.where(decision.keep), decision.active[decision.keep]
        blocks.add(self.db, kept, active, [y.version for y in years], self.import_id, self._now)
        year_versions.note(self.db, _growth(years, offered, decision), self._now)

    def _less_unwanted(
        self, offered: EventsByYear, years: list[YearVersion], followed: Collection[YearId]
    ) -> EventsByYear:
        """Refuse the events that must not be kept even in the quarantine."""
        if self._erased:
            theirs = np.concatenate(list(map(self._erased.rows_in, offered.tables)))
            offered = self._refuse(offered, ERASED, theirs)
            self.returning.note_enrolments(offered)
        if self.returning:
            offered = self._refuse(offered, returning.REFUSED, self.returning.rows_in(offered))
        if any(year.sealed for year in years):
            for reason, is_anonymised in ((SEALED, False), (anonymised.REFUSED, True)):
                closed = np.array([y.sealed and y.anonymised == is_anonymised for y in years])
                offered = self._refuse(offered, reason, closed[offered.owners])
        if followed:
            synced = np.array([name in followed for name in offered])[offered.owners]
            doubled = synced & moodle_events.doubled(offered)
            offered = self._refuse(offered, moodle_events.DOUBLED, doubled)
        return offered

    def _refuse(self, offered: EventsByYear, reason: str, refused: Flags) -> EventsByYear:
        if refused.any():
            first = min(offered.names[at] for at in offered.years_with(refused))
            self.result.refused[reason] += int(refused.sum())
            self.result.examples.setdefault(reason, " ".join(first))
        return offered.where(~refused)

    def _admitted(
        self, offered: EventsByYear, years: list[YearVersion], known: KnownIds | None
    ) -> EventsByYear:
        """Less the events that their year cannot take, which are quarantined."""
        checked = truths(pc.is_in(offered.records["type"], options=_CHECKED))
        if known and checked.any():  # a stream repeats the assessments that it implies
            keys, owners = offered.records["key"].to_numpy(), offered.owners[: len(checked)]
            salted = known.salted(keys[checked], owners[checked])
            checked[checked] = ~known.contains("streamed", salted)
        with_checked, changed = set(offered.years_with(checked)), {}
        for at in sorted(with_checked.union(np.flatnonzero(offered.sizes[-1]).tolist())):
            year = years[at]
            own = offered[year.name]
            predictions = self._admitted_predictions(year.name, own.predictions)
            records = (
                self._admitted_records(year, own.records) if at in with_checked else own.records
            )
            if (admitted := Events(own.clicks, records, predictions)).size < own.size:
                changed[year.name] = admitted
        return EventsByYear.of({**offered, **changed}) if changed else offered

    def _admitted_records(self, year: YearVersion, records: pa.Table) -> pa.Table:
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

    def _count(self, offered: EventsByYear, decision: Decision) -> None:
        verdicts = decision.verdicts
        counts = np.bincount(verdicts, minlength=len(Verdict)).tolist()
        self.result.stored += counts[Verdict.NEW]
        self.result.corrected += counts[Verdict.CORRECTED]
        self.result.repeated += counts[Verdict.REPEATED]
        for at in offered.years_with(verdicts >= Verdict.SUPERSEDED):
            name = offered.names[at]
            own, theirs = EventsByYear.of({name: offered[name]}), verdicts[offered.rows_of(at)]
            rejected = repeats.rejected(name, own.tables, theirs, decision.corrected_by)
            self.result.ignored.update(rejected.ignored)
            self._quarantine(rejected.refused)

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
            self.result.quarantined += len(rows)


def _growth(years: list[YearVersion], offered: EventsByYear, decision: Decision) -> Growth:
    """Only an import changes stored rows, and those are of its one year."""
    counting = offered.where(decision.active)
    changed = [(table, np.array([len(table)])) for table in decision.changed]
    affecting = [*zip(counting.tables, counting.sizes, strict=True), *changed]
    return Growth(
        offered.names,
        events=np.bincount(offered.owners[decision.verdicts == Verdict.NEW], minlength=len(years)),
        records=counting.sizes[0] > 0,
        rewrites=np.full(len(years), bool(changed)),
        earliest=year_versions.earliest_by_year(affecting, [year.timezone for year in years]),
    )
