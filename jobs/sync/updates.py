"""Making the stored records of some years equal to what was read from Moodle."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc

from consumers.moodle.database import records, totals
from consumers.moodle.database.reader import CourseRead, Reader, is_work
from jobs.sync.matching import Match
from trustcast import clock
from trustcast.errors import InputError
from trustcast.events.batch import RECORDS, Batch, Events, YearId
from trustcast.store.access_log.recorder import Recorder
from trustcast.store.database import Connection
from trustcast.store.events import year_versions
from trustcast.store.events.writer import Transaction
from trustcast.store.moodle import events, members, renaming
from trustcast.store.moodle.records import Member, Totals
from trustcast.store.runs import revisions


@dataclass
class Update:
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


def as_stored(db: Connection, batch: Sequence[Match], whole: Collection[int]) -> list[Update]:
    known: dict[YearId | None, dict[int, str]] = {each.synced.name: {} for each in batch}
    for name, user, learner in members.of_years(db, filter(None, known)):
        known[name][user] = learner
    updates = []
    for each in batch:
        synced, own = each.synced, known[each.synced.name]
        read = CourseRead(each.course, synced.state, each.course.id in whole, learners=own)
        if synced.name:
            read.stored = events.records(db, synced.name)
        updates.append(Update(each, read, own))
    return updates


def want(updates: Sequence[Update], reader: Reader) -> None:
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


def write(
    transaction: Transaction, updates: Sequence[Update], log: Recorder, *, clicks_pending: bool
) -> int:
    """Returns how many events it removed."""
    db, named = transaction.db, {each.name: each for each in updates if each.name}
    differences = {name: _difference(each) for name, each in named.items()}
    changed = {name for name, tables in differences.items() if any(map(len, tables))}
    changed.update(each.moves_from for each in updates if each.moves_from)
    for year in year_versions.advance(db, changed, clock.now()):
        if year.sealed:
            raise InputError(f"{' '.join(year.name)} is sealed, and takes no more events")
    years = {}
    for name, (new, gone) in differences.items():
        events.remove(db, name, [gone])
        if old := named[name].moves_from:
            years[name] = Events(_move_out(db, old), new)
            renaming.move_year(db, old, name)
        elif len(new):
            years[name] = Events(records=new)
    transaction.append(Batch(years))
    _write_members(db, named, clicks_pending)
    learners = {
        name: pc.unique(own.records["learner"]).drop_null().to_pylist()
        for name, own in years.items()
    }
    log.in_each_year(db, "change", "sync", {name: own for name, own in learners.items() if own})
    return sum(len(gone) for _, gone in differences.values())


def _write_members(db: Connection, named: Mapping[YearId, Update], clicks_pending: bool) -> None:
    before, after = set[Member](), set[Member]()
    for name, each in named.items():
        before.update(Member(each.moves_from or name, *pair) for pair in each.known.items())
        after.update(Member(name, *pair) for pair in each.read.learners.items())
    members.remove(db, before - after)
    members.add(db, after - before, clicks_pending=clicks_pending)
    members.set_clicks_pending(db, [name for name in named if named[name].match.returns], True)


def _difference(update: Update) -> tuple[pa.Table, pa.Table]:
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
