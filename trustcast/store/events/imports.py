"""An import is one transaction, and can be taken back whole. It locks only the years it writes."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from trustcast import clock
from trustcast.arrays import Flags, Keys
from trustcast.errors import InputError
from trustcast.events.batch import Batch, YearId, sole_type
from trustcast.events.by_year import EventsByYear
from trustcast.store import tables
from trustcast.store.access_log.recorder import Recorder
from trustcast.store.database import Store
from trustcast.store.events import blocks, year_versions
from trustcast.store.events.spool import Spool
from trustcast.store.events.writer import EventWriter, IngestResult, Transaction
from trustcast.store.events.year_log import YearLog
from trustcast.store.events.year_versions import YearVersion
from trustcast.store.moodle import courses as moodle_courses
from trustcast.store.privacy import aliases, anonymised
from trustcast.store.runs import revisions
from trustcast.store.schema import of_year

_FEEDS = {"activity": "activity", "submission": "submissions", "mark": "marks"}


class StaleReadError(InputError):
    """Another import, an undo or an erasure changed records that the files were compared with."""


class _DryRunOver(Exception):
    def __init__(self, result: IngestResult) -> None:
        self.result = result


class ComparedRecords:
    """Gives a year's stored records to the readers that compare with them, and notes which."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.versions: dict[YearId, int] = {}

    def __call__(self, name: YearId) -> pa.Table:
        with self._store.read() as db:
            self.versions.setdefault(name, _imported_version(db, name))
            # Nothing matches an anonymised year's ids. The writer refuses its events, and says so.
            return blocks.records(db, *([] if anonymised.since(db, name) else [name]))


def run(
    writer: EventWriter,
    batches: Iterable[Batch],
    sources: str,
    *,
    dry_run: bool = False,
    compared: ComparedRecords | None = None,
    log: Recorder | None = None,
) -> tuple[int | None, IngestResult]:
    """Store all of the batches or, if reading them fails, nothing. Returns the import's number."""
    spool = Spool(batches)
    write = partial(_write, spool, sources, compared.versions if compared else {}, dry_run, log)
    try:
        return writer.retrying(write)
    except _DryRunOver as over:
        return None, over.result


def _write(
    spool: Spool,
    sources: str,
    compared: Mapping[YearId, int],
    dry_run: bool,
    log: Recorder | None,
    transaction: Transaction,
) -> tuple[int | None, IngestResult]:
    db, imports = transaction.db, tables.imports
    years = year_versions.advance(db, spool.years, clock.now())
    for name, version in compared.items():
        if _imported_version(db, name) != version:
            raise StaleReadError(f"{' '.join(name)} changed while its files were read: try again")
    begun = sa.insert(imports).values(at=clock.now(), sources=sources)
    transaction.import_id = number = db.scalar(begun.returning(imports.c.id))
    transaction.returning.note_accounts(spool.accounts, [y.name for y in years if not y.sealed])
    for batch in spool.batches():
        moodle_courses.refuse_calendars(db, batch)
        transaction.append(batch)
    result = transaction.result
    if dry_run:
        raise _DryRunOver(result)
    db.execute(
        sa.update(imports).filter_by(id=number).values(stored=result.stored + result.corrected)
    )
    if log:
        _record(db, log, number, undone=False)
    return number, result


def announce(writer: EventWriter, spool: Spool) -> None:
    """Note who is who in files whose events will come by a stream, in any order."""

    def write(transaction: Transaction) -> None:
        stored = year_versions.lock(transaction.db, spool.years).values()
        unsealed = set(spool.years) - {year.name for year in stored if year.sealed}
        transaction.returning.note_accounts(spool.accounts, unsealed)
        for batch in spool.batches():
            transaction.returning.note_enrolments(EventsByYear.of(batch.years))

    writer.retrying(write)


def _record(db: sa.Connection, log: Recorder, number: int | None, *, undone: bool) -> None:
    """An entry for each year, on the learners whose events the import stored."""
    learners = blocks.learners_by_year(db, tables.blocks.c.import_id == number)
    what = f"import {number}" + " undone" * undone
    log.in_each_year(db, "erase" if undone else "change", what, learners)


def _imported_version(db: sa.Connection, name: YearId) -> int:
    """The last version of a year that was not a stream's."""
    offers, years = tables.import_offers, tables.years
    offered = db.scalar(sa.select(sa.func.max(offers.c.version)).where(of_year(offers, name)))
    rewritten = db.scalar(sa.select(years.c.rewritten).where(of_year(years, name)))
    return max(offered or 0, rewritten or 0)


def undo(
    writer: EventWriter, number: int | None = None, log: Recorder | None = None
) -> tuple[int, int]:
    """Take back an import, by default the last. Returns its number and how many events it changed.

    What another import or a stream brought too stays, and what it corrected counts again.
    """
    imports, offers = tables.imports, tables.import_offers
    with writer.store.write() as db:
        standing = imports.c.undone_at.is_(None)
        last = sa.select(sa.func.max(imports.c.id)).where(standing).scalar_subquery()
        undone = sa.update(imports).where(
            standing, imports.c.id == (last if number is None else number)
        )
        found = db.scalar(undone.values(undone_at=clock.now()).returning(imports.c.id))
        if found is None:
            raise InputError("There is no such import to undo; `trustcast status` lists them")
        touched = db.execute(sa.select(*offers.c["course", "year"]).filter_by(import_id=found))
        years = year_versions.lock(db, (YearId(*row) for row in touched.all()))
        if log:
            _record(db, log, found, undone=True)
        changed = sum(_take_back(db, year, found) for year in years.values())
        db.execute(sa.delete(tables.quarantine).filter_by(import_id=found))
    return found, changed


def _take_back(db: sa.Connection, year: YearVersion, number: int) -> int:
    name, offers = year.name, tables.import_offers
    anonymised.refuse(db, name, f"import {number} cannot be undone")
    if year.sealed:
        raise InputError(
            f"Import {number} cannot be undone: {' '.join(name)} closed long ago and is sealed. "
            "To stop learning from that year, name it in the setting `leave_out`."
        )
    log = YearLog(db, name)
    offered_keys, gone = log.keys[log.held_by(number)], ~log.held_without(number)
    change = _Change(year.timezone)
    change.add(log, gone & log.active)
    own = sa.delete(offers).where(of_year(offers, name), offers.c.import_id == number)
    version = min(db.scalars(own.returning(offers.c.version)).all())
    log = log.remove(gone)
    change.add(log, log.resolve_again(offered_keys))

    year_versions.rewrite(db, name)
    year_versions.recount(db, name)
    aliases.prune(db, name)
    if since := min(change.times, default=None):
        year_versions.touch(db, name, since)
        revisions.request_after_undo(db, name, version, since, change.feeds)
    return len(np.unique(change.keys))


class _Change:
    """The rows that an undo makes start or stop counting."""

    def __init__(self, timezone: str) -> None:
        self._timezone = timezone
        self.keys: Keys = np.empty(0, np.uint64)
        self.times: list[datetime] = []
        self.feeds: set[str] = set()

    def add(self, log: YearLog, rows: Flags) -> None:
        self.keys = np.concatenate([self.keys, log.keys[rows]])
        for table in log.tables(rows):
            self.times += filter(None, [year_versions.earliest([table], self._timezone)])
            kind = sole_type(table)
            types = [kind] if kind else pc.unique(table["type"]).to_pylist()
            self.feeds.update(_FEEDS[each] for each in types if each in _FEEDS)
