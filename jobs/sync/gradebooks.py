"""Reading courses in batches, and making their stored records equal to what was read.

Each batch is one transaction, with the checksums that say it need not be read again.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from consumers.moodle.database import queries, records, totals
from consumers.moodle.database.drivers import MoodleUnavailableError
from consumers.moodle.database.following import Span
from consumers.moodle.database.reader import CourseRead, Reader, is_work
from consumers.moodle.database.site import Site
from jobs.sync import changes
from jobs.sync.matching import Match, Names
from jobs.sync.result import SyncResult
from trustcast import errors
from trustcast.errors import InputError, StoreUnavailableError
from trustcast.events.batch import RECORDS, Batch, Events, YearId
from trustcast.store.access_log.entries import Actor
from trustcast.store.access_log.recorder import Recorder
from trustcast.store.database import Connection
from trustcast.store.events import year_versions
from trustcast.store.events.writer import EventWriter, Transaction
from trustcast.store.moodle import courses, events, members, renaming
from trustcast.store.moodle.records import Member, SyncedCourse, Totals
from trustcast.store.privacy.tombstones import ConcurrentErasureError
from trustcast.store.runs import revisions

MAX_GRADES, MAX_COURSES = 200_000, 250  # in one batch, unless one course has more
ACTOR = Actor("Moodle sync", "job")
_FED_OTHERWISE = (
    "{} already has marks or clicks from another source, which would count twice: "
    "undo that import, or give the course another name in moodle.courses"
)


@dataclass
class _Update:
    """One course's part of a transaction."""

    match: Match
    read: CourseRead
    known: dict[int, str]  # its members before the read
    name: YearId | None = None  # None if its events stay as they are
    wanted: pa.Table = field(default_factory=RECORDS.empty_table)

    @property
    def moves_from(self) -> YearId | None:
        old = self.match.synced.name
        return old if self.name not in (None, old) else None


@dataclass
class Gradebooks:
    site: Site
    writer: EventWriter
    names: Names
    spans: list[Span]  # the log's new ids
    now: datetime
    result: SyncResult
    clicks_begun: bool  # then a new learner's earlier clicks must be fetched
    dry_run: bool = False

    def sync(self, matches: Sequence[Match], whole: Collection[int]) -> None:
        for batch in self._batches(matches):
            self._sync_or_split(batch, whole)

    def _batches(self, matches: Sequence[Match]) -> Iterator[list[Match]]:
        sizes = queries.sizes(self.site, [each.course.id for each in matches]) if matches else {}
        batch: list[Match] = []
        grades = 0
        for each in matches:
            if batch and (grades + sizes[each.course.id] > MAX_GRADES or len(batch) == MAX_COURSES):
                yield batch
                batch, grades = [], 0
            batch.append(each)
            grades += sizes[each.course.id]
        yield from [batch] if batch else []

    def _sync_or_split(self, batch: Sequence[Match], whole: Collection[int]) -> None:
        """A course that cannot be read is narrowed down, so that it stops no other."""
        try:
            while True:
                with suppress(ConcurrentErasureError):
                    if self._sync(batch, whole):
                        return
        except (MoodleUnavailableError, StoreUnavailableError):
            raise
        except Exception as error:
            if len(batch) > 1:
                self._sync_or_split(batch[: len(batch) // 2], whole)
                self._sync_or_split(batch[len(batch) // 2 :], whole)
            else:
                self._note_failure(batch[0].synced, errors.describe(error))

    def _note_failure(self, synced: SyncedCourse, cause: str) -> None:
        state = replace(synced.state, plan="", problem=cause)
        failed = replace(synced, state=state, compared_at=self.now)
        self.result.courses[failed.moodle_id] = failed
        if not self.dry_run:
            with self.writer.store.write() as db:
                courses.save(db, [failed])

    def _sync(self, batch: Sequence[Match], whole: Collection[int]) -> bool:
        """False if learners were renamed first, and the batch must be read again."""
        with self.writer.store.read() as db, self.site.snapshot():
            updates = _as_stored(db, batch, whole)
            sums = changes.checksums(self.site, batch)
            for each in updates:  # the plan may have changed since the course was found to be due
                each.read.whole |= sums[each.match.course.id][0] != each.read.state.plan
            reads = [each.read for each in updates]
            reader = Reader(self.site, db, reads, self.spans, int(self.now.timestamp()))
            for each in updates:
                plan, work = sums[each.match.course.id]
                each.read.state = replace(each.read.state, plan=plan, work=work)
                self._name(db, each)
        if (renamed := reader.identities.renamed) and not self.dry_run:
            with self.writer.store.write() as db:
                renaming.rename(db, renamed)
                reader.tombstones.confirm(db)
            self.result.renamed += len(renamed)
            return False
        _want(updates, reader)
        synced = [self._synced(each) for each in updates]
        if not self.dry_run:
            with self.writer.transaction() as transaction:
                removed = self._write(transaction, [each for each in updates if each.name])
                courses.save(transaction.db, synced)
                reader.tombstones.confirm(transaction.db)
            self.result.stored += transaction.result.stored
            self.result.removed += removed
        self.result.courses |= {each.moodle_id: each for each in synced}
        self.result.read.update(each.moodle_id for each in synced)
        self.result.erased |= reader.identities.erased
        self.result.shared.update(map(tuple, reader.identities.shared.values()))
        return True

    def _name(self, db: Connection, update: _Update) -> None:
        read, old = update.read, update.match.synced.name
        if read.state.left_out:
            return
        try:
            name = self.names.claim(update.match) if update.match.needs_name else old
            if name and name != old and events.fed_otherwise(db, name):
                raise InputError(_FED_OTHERWISE.format(" ".join(name)))
        except InputError as error:
            read.state = replace(update.match.synced.state, plan="", problem=str(error))
        else:
            update.name, read.state = name, replace(read.state, named_by=update.match.named_by)

    def _synced(self, update: _Update) -> SyncedCourse:
        old, state = update.match.synced, update.read.state
        # One with a problem is read again each time, since the cure may lie outside the course.
        plan = "" if state.problem else state.plan
        state = replace(state, plan=plan, short_name=update.match.course.short_name)
        if old.name and not update.name:  # its stored events keep the dates that they had
            state = replace(state, start=old.state.start, first_mark=old.state.first_mark)
        checked_at = self.now if update.name or not state.problem else old.checked_at
        name, followed = update.name or old.name, not state.ended
        return SyncedCourse(
            old.moodle_id, old.generation, name, state, followed, checked_at, self.now
        )

    def _write(self, transaction: Transaction, updates: Sequence[_Update]) -> int:
        """Returns how many events it removed."""
        db, batch, gone = transaction.db, Batch(), {}
        moved = [each.moves_from for each in updates if each.moves_from]
        differences = {each.name: _difference(each) for each in updates if each.name}
        changed = [name for name, tables in differences.items() if any(map(len, tables))]
        year_versions.advance(db, {*changed, *moved}, self.now)
        for each in updates:
            assert each.name
            new, gone[each.name] = differences[each.name]
            if old := each.moves_from:
                batch.years[each.name] = Events(_move_out(db, old), each.wanted)
            elif len(new):
                batch.years[each.name] = Events(records=new)
            events.remove(db, each.name, [] if old else [gone[each.name]])
        transaction.append(batch)
        self._write_members(db, updates)
        log = Recorder(self.writer.store, ACTOR)
        for name, own in batch.years.items():
            if learners := pc.unique(own.records["learner"]).drop_null().to_pylist():
                log.change(db, "sync", name, learners)
        return sum(map(len, gone.values()))

    def _write_members(self, db: Connection, updates: Sequence[_Update]) -> None:
        before, after = set[Member](), set[Member]()
        for each in updates:
            assert each.name
            before.update(
                Member(each.moves_from or each.name, *pair) for pair in each.known.items()
            )
            after.update(Member(each.name, *pair) for pair in each.read.learners.items())
        members.remove(db, before - after)
        members.add(db, after - before, clicks_pending=self.clicks_begun)
        returned = [each.name for each in updates if each.name and each.match.returns]
        members.set_clicks_pending(db, returned, True)


def _as_stored(db: Connection, batch: Sequence[Match], whole: Collection[int]) -> list[_Update]:
    known: dict[YearId | None, dict[int, str]] = {each.synced.name: {} for each in batch}
    for name, user, learner in members.of_years(db, filter(None, known)):
        known[name][user] = learner
    updates = []
    for each in batch:
        synced, own = each.synced, known[each.synced.name]
        read = CourseRead(each.course, synced.state, each.course.id in whole, learners=own)
        if synced.name:
            read.stored = events.records(db, synced.name)
        updates.append(_Update(each, read, own))
    return updates


def _want(updates: Sequence[_Update], reader: Reader) -> None:
    """Set all the records that each year should hold, and compare its totals with Moodle's."""
    named = {each.match.course.id: each for each in updates if each.name}
    batch = records.checked(reader.frames, {n: each.name for n, each in named.items() if each.name})
    moodles = reader.stored_totals()
    for number, each in named.items():
        assert each.name
        read, stored = each.read, each.read.stored
        kept = pc.is_in(stored["learner"], pa.array(read.held_back, pa.string()))
        kept = kept if read.whole else pc.invert(is_work(stored))
        fresh = batch.years.get(each.name, Events()).records
        each.wanted = pa.concat_tables([stored.filter(kept), fresh])
        found = None
        if number in moodles:
            own = moodles[number]
            found = (
                Totals(0, 0, 0, stale=True)
                if own is None
                else totals.compare(each.name, each.wanted, own)
            )
        read.state = replace(read.state, totals=found)
    for (place, reason), count in Counter(refusal[:2] for refusal in batch.refused).items():
        read = named[int(place)].read
        read.state = replace(read.state, problem=f"{count:,} of its rows are refused: {reason}")


def _difference(update: _Update) -> tuple[pa.Table, pa.Table]:
    """The records to add, and those to remove."""
    wanted, stored = update.wanted, update.read.stored
    if update.moves_from:
        return wanted, stored[:0]
    new, gone = (
        these.filter(pc.invert(pc.is_in(these["key"], those["key"].combine_chunks())))
        for these, those in ((wanted, stored), (stored, wanted))
    )
    return new, gone


def _move_out(db: Connection, old: YearId) -> pa.Table:
    """Take a sync's events out of a year that is renamed, and return its clicks."""
    own = events.own(db, old)
    events.remove(db, old, own)
    feeds = ("activity", "marks", "submissions")
    revisions.request_after_undo(db, old, 0, year_versions.ALWAYS, feeds)
    return own.clicks
