"""Reading and storing courses in batches of a bounded size.

Each batch is one transaction, with the checksums that say it need not be read again.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from consumers.moodle.database import queries
from consumers.moodle.database.drivers import MoodleUnavailableError
from consumers.moodle.database.following import Span
from consumers.moodle.database.reader import Reader
from consumers.moodle.database.site import Site
from jobs.sync import changes
from jobs.sync.matching import Match, Names
from jobs.sync.result import ACTOR, SyncResult
from jobs.sync.updates import Update, as_stored, want, write
from trustcast import errors
from trustcast.errors import InputError, StoreUnavailableError
from trustcast.events.batch import YearId
from trustcast.store.access_log.recorder import Recorder
from trustcast.store.database import Connection
from trustcast.store.events import year_versions
from trustcast.store.events.writer import EventWriter
from trustcast.store.moodle import courses, events, renaming
from trustcast.store.moodle.records import SyncedCourse
from trustcast.store.privacy.tombstones import ConcurrentErasureError

MAX_GRADES, MAX_COURSES = 400_000, 1_000  # in one batch, unless one course has more
_FED_OTHERWISE = (
    "{} already has marks or clicks from another source, which would count twice: "
    "undo that import, or give the course another name in moodle.courses"
)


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
        updates, reader = self._read(batch, whole)
        if (renamed := reader.identities.renamed) and not self.dry_run:
            with self.writer.store.write() as db:
                renaming.rename(db, renamed)
                reader.tombstones.confirm(db)
            self.result.renamed += len(renamed)
            return False
        want(updates, reader)
        synced = [self._synced(each) for each in updates]
        if not self.dry_run:
            log = Recorder(self.writer.store, ACTOR)
            with self.writer.transaction() as transaction:
                removed = write(transaction, updates, log, clicks_pending=self.clicks_begun)
                courses.save(transaction.db, synced)
                reader.tombstones.confirm(transaction.db)
            self.result.stored += transaction.result.stored
            self.result.removed += removed
        self.result.courses |= {each.moodle_id: each for each in synced}
        self.result.read.update(each.moodle_id for each in synced)
        self.result.erased |= reader.identities.erased
        self.result.shared.update(map(tuple, reader.identities.shared.values()))
        return True

    def _read(self, batch: Sequence[Match], whole: Collection[int]) -> tuple[list[Update], Reader]:
        with self.writer.store.read() as db, self.site.snapshot():
            updates = as_stored(db, batch, whole)
            sums = changes.checksums(self.site, batch)
            for each in updates:  # the plan may have changed since the course was found to be due
                each.read.whole |= sums[each.match.course.id][0] != each.read.state.plan
            reads = [each.read for each in updates]
            reader = Reader(self.site, db, reads, self.spans, int(self.now.timestamp()))
            stored = year_versions.current(db)
            for each in updates:
                plan, work = sums[each.match.course.id]
                each.read.state = replace(each.read.state, plan=plan, work=work)
                self._name(db, each, stored)
        return updates, reader

    def _name(self, db: Connection, update: Update, stored: Collection[YearId]) -> None:
        read, old = update.read, update.match.synced.name
        if read.state.left_out:
            return
        try:
            name = self.names.claim(update.match) if update.match.needs_name else old
            if name and name != old and name in stored and events.fed_otherwise(db, name):
                raise InputError(_FED_OTHERWISE.format(" ".join(name)))
        except InputError as error:
            read.state = replace(update.match.synced.state, plan="", problem=str(error))
        else:
            update.name, read.state = name, replace(read.state, named_by=update.match.named_by)

    def _synced(self, update: Update) -> SyncedCourse:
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
