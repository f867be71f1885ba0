"""Moodle's log as clicks, a bounded part at a time, each with its watermark."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from consumers.moodle.database import clicks, following, log
from consumers.moodle.database.columns import LOG
from consumers.moodle.database.following import Unread
from consumers.moodle.database.site import Site, numbers
from trustcast.events.batch import Batch, YearId
from trustcast.store.database import Connection
from trustcast.store.events.writer import EventWriter, Transaction
from trustcast.store.moodle import members, progress
from trustcast.store.moodle.records import Member, SyncedCourse, Watermark

WATERMARK = "clicks"
PART = 2**21  # ids of the log, read and written together
_NAMED_ACCOUNTS = 5_000  # with more, a query names only their courses
Years = Mapping[YearId, SyncedCourse]


def sync(site: Site, writer: EventWriter, years: Years, known: Watermark, now: int) -> int:
    """Returns how many clicks were stored."""
    stored = _catch_up(site, writer, years, known.position)
    unread = following.unread(site, LOG, known, now)
    parts = list(unread.parts(site, LOG, PART)) or [unread] * (unread.watermark != known)
    by_id = {each.moodle_id: name for name, each in years.items()}
    among = f"l.courseid IN ({numbers(by_id)})" if site.options.categories else "1 = 1"
    for part, views in _one_ahead(site, parts, among):
        with writer.store.read() as db:
            viewers = _viewers(db, views, by_id)
        batch = clicks.batch(views, viewers, years)
        stored += writer.retrying(partial(_write, batch, part.watermark))
    return stored


def _one_ahead(site: Site, parts: list[Unread], among: str) -> Iterator[tuple[Unread, pa.Table]]:
    """Moodle's server finds the next part's views while this one's are stored."""
    with ThreadPoolExecutor(1) as pool:
        asked = (pool.submit(log.views, site, part.spans, among) for part in parts)
        coming = next(asked, None)
        for part in parts:
            assert coming
            views, coming = coming.result(), next(asked, None)
            yield part, views


def _viewers(db: Connection, views: pa.Table, by_id: Mapping[int, YearId]) -> list[Member]:
    courses = pc.unique(views["course_id"]).to_pylist()
    return members.of_years(db, [by_id[each] for each in courses if each in by_id])


def _catch_up(site: Site, writer: EventWriter, years: Years, position: int) -> int:
    """The clicks that were passed over before an account was known to be a learner's."""
    with writer.store.read() as db:
        pending = [each for each in members.with_clicks_pending(db) if each.name in years]
    if not pending:
        return 0
    among = f"l.courseid IN ({numbers({years[each.name].moodle_id for each in pending})})"
    if len(users := {each.user_id for each in pending}) <= _NAMED_ACCOUNTS:
        among += f" AND l.userid IN ({numbers(users)})"
    stored = 0
    for span in log.spans_of_views(site, among, position, PART):
        batch = clicks.batch(log.views(site, [span], among), pending, years)
        stored += writer.append(batch).stored
    with writer.store.write() as db:
        members.set_clicks_pending(db, {each.name for each in pending}, False)
    return stored


def _write(batch: Batch, watermark: Watermark, transaction: Transaction) -> int:
    transaction.append(batch)
    progress.save_watermarks(transaction.db, {WATERMARK: watermark})
    return transaction.result.stored
