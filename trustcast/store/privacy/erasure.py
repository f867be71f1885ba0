"""Erasing learners from every table. Only the years that hold them are locked."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from itertools import chain

import numpy as np
import pyarrow.compute as pc
import sqlalchemy as sa

from trustcast.arrays import Flags
from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.events.values import truths
from trustcast.store import formats, tables
from trustcast.store.access_log import inbox, lists
from trustcast.store.access_log.recorder import Recorder
from trustcast.store.database import Store
from trustcast.store.events import year_versions
from trustcast.store.events.writer import EventWriter
from trustcast.store.events.year_log import YearLog
from trustcast.store.moodle import members
from trustcast.store.privacy import aliases, mentions, tombstones
from trustcast.store.privacy.traces import BY_LEARNER, Packed, Traces
from trustcast.store.schema import of_year


def erase(
    writer: EventWriter,
    learners: Collection[str],
    *,
    unseen: bool = False,
    log: Recorder | None = None,
) -> Counter[str]:
    """Delete their rows and refuse their events from now on. Returns what went, by table.

    That covers the ids that Moodle's exports gave them in place of their own.
    An id that the store has never seen is taken for a slip, and nothing is erased, unless `unseen`.
    An erasure that is cut short is completed by running it again.
    """
    store = writer.store
    inbox.file(store)
    with store.read() as db:
        searched = year_versions.current(db)
        named, learners = set(learners), aliases.with_other_ids(db, learners)
        years, seen = _search(db, learners, None)
        seen.update(each for _, ids in lists.holding(db, learners) for each in ids)
        erased = tombstones.Tombstones(db)
    strangers = sorted(each for each in named - seen if each not in erased)
    if strangers and not unseen:
        raise InputError(
            f"Nothing was erased: the store holds nothing under {', '.join(strangers)}. "
            "Check the id, or add --unseen to refuse its events all the same."
        )
    with store.write() as db:
        for learner in learners:
            tombstones.remember(db, learner)
        for account in (*members.aliases(db, learners), *aliases.clues(db, learners)):
            tombstones.remember(db, account)
        if log:
            log.erase(db, "all that is held", None, learners)
    # No write can bring them from here on, so only the years written meanwhile are searched again.
    with store.read() as db:
        written = [name for name, _ in year_versions.current(db).items() - searched.items()]
        years |= _search(db, learners, written)[0]
    with store.write() as db:
        gone = _delete(db, Traces(db, learners, year_versions.lock(db, years)))
    inbox.file(store)
    with store.write() as db:
        gone["access_log"] = lists.remove(db, learners)
    truncate_log(store)
    return +gone


def _search(
    db: sa.Connection, learners: Collection[str], among: Iterable[YearId] | None
) -> tuple[set[YearId], set[str | None]]:
    """The years that hold any of the learners, and which of them the store holds anywhere."""
    traces = Traces(db, learners, among)
    years, seen = set[YearId](), set[str | None]()
    for packed in chain(traces.events(), traces.artifacts()):
        years.add(packed.year)
        seen.update(pc.unique(packed.table["learner"].filter(packed.theirs)).to_pylist())
    for table in BY_LEARNER:
        seen.update(db.scalars(sa.select(table.c.learner).where(traces.in_table(table))))
    return years, seen | {learner for _, learner in traces.quarantined()}


def _delete(db: sa.Connection, traces: Traces) -> Counter[str]:
    gone = Counter(events=_delete_events(db, traces))
    clues = aliases.unlogged_clues(db, traces.named)  # while their accounts are still there
    gone["sheets"] = sum(_delete_from_artifact(db, each) for each in traces.artifacts())
    for name in traces.years or ():
        _mark_rewritten(db, name)
    for table in BY_LEARNER:
        gone[table.name] = db.execute(sa.delete(table).where(traces.in_table(table))).rowcount
    for row, _ in traces.quarantined():
        gone["quarantine"] += db.execute(sa.delete(tables.quarantine).filter_by(id=row.id)).rowcount
    for mail in traces.unsent_mail():
        gone["outbox"] += db.execute(sa.delete(tables.outbox).filter_by(id=mail.id)).rowcount
    gone["acknowledgements"] = mentions.erase(db, traces.names())
    for text in _own_addresses(db, traces.emails) | clues:
        tombstones.remember(db, text)
    return gone


def _delete_events(db: sa.Connection, traces: Traces) -> int:
    theirs: defaultdict[YearId, list[tuple[int, Flags]]] = defaultdict(list)
    for block in traces.events():
        theirs[block.year].append((block.row.id, truths(block.theirs)))
    count = 0
    for name, found in theirs.items():
        log = YearLog(db, name)
        gone = np.zeros_like(log.active)
        for block_id, rows in found:
            gone[log.rows_of_block(block_id)] |= rows
        log.remove(gone).resolve_again(log.keys[gone])  # someone else's event may share an id
        count += int(gone.sum())
    return count


def _delete_from_artifact(db: sa.Connection, artifact: Packed) -> int:
    table, row = artifact.source, artifact.row
    kept = artifact.table.filter(pc.invert(artifact.theirs))
    key = {column.name: row._mapping[column] for column in table.primary_key}
    db.execute(
        sa.update(table).filter_by(**key).values(data=formats.ARTIFACTS[row.name].pack(kept))
    )
    return len(artifact.table) - len(kept)


def _own_addresses(db: sa.Connection, emails: set[str]) -> set[str]:
    """Those that nobody else has. A message that cannot be read may name nothing else."""
    for column in (tables.roster.c.email, tables.roster.c.learner):
        emails = emails.difference(db.scalars(sa.select(column).where(column.in_(emails))))
    return emails


def _mark_rewritten(db: sa.Connection, name: YearId) -> None:
    """A run under way then starts again. A realised view that was up to date stays as it is."""
    years = tables.years
    current = sa.select(years.c.realised_version == years.c.records_version)
    was_current = db.scalar(current.where(of_year(years, name)))
    version = year_versions.rewrite(db, name)
    year_versions.recount(db, name)
    if was_current:
        db.execute(sa.update(years).where(of_year(years, name)).values(realised_version=version))


def truncate_log(store: Store) -> None:
    """SQLite's write-ahead log holds old copies of pages."""
    if store.engine.dialect.name != "sqlite":
        return
    for engine in [store.engine, store.side_engine] if store.has_side() else [store.engine]:
        with engine.connect() as db:
            db.detach()  # writers queue behind this, so it waits only briefly for a long reader
            db.exec_driver_sql("PRAGMA busy_timeout = 5000")
            db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
