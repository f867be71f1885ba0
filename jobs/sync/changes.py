"""Which courses to read, at a cost that follows what is new and not the size of the site.

The log and the grade history say where something happened. A fixed number of other courses are
compared by checksum each time, in turn, which finds what Moodle did not log.
"""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from consumers.moodle.database import following, log, queries
from consumers.moodle.database.columns import LOG
from consumers.moodle.database.following import Unread, within
from consumers.moodle.database.site import Site
from jobs.sync.matching import Match
from trustcast.store.database import Connection
from trustcast.store.moodle import members
from trustcast.store.moodle.records import Watermark

IN_TURN = 100  # courses
_READER_VERSION = 1  # raise it to have every course read again
_HISTORIES = {
    "grade_grades_history": "SELECT DISTINCT i.courseid FROM {grade_grades_history} h "
    "JOIN {grade_items} i ON i.id = h.itemid",
    "grade_items_history": "SELECT DISTINCT h.courseid FROM {grade_items_history} h",
}
_NEVER = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Due:
    """By Moodle's ids."""

    whole: set[int]
    work: set[int]
    unchanged: set[int]  # those that were compared


def survey(site: Site, marks: Mapping[str, Watermark], now: int) -> dict[str, Unread]:
    """Nothing is unread at first, since each course is then read whole."""
    found = {}
    for table in (LOG, *_HISTORIES):
        unread = following.unread(site, table, marks.get(table, Watermark()), now)
        found[table] = (
            unread if table in marks else Unread([], unread.watermark.position, unread.watermark)
        )
    return found


def checksums(site: Site, matches: Sequence[Match]) -> dict[int, tuple[str, str]]:
    """Of each course's plan, with the settings that it is read under, and of its work."""
    sums = queries.fingerprints(site, [each.course.id for each in matches])
    return {
        each.course.id: (f"{plan}/{_settings(site, each)}", str(work))
        for each, (plan, work) in zip(matches, sums.values(), strict=True)
    }


def _settings(site: Site, found: Match) -> str:
    options = site.options
    shared = (
        _READER_VERSION,
        site.timezone,
        sorted(site.config.items()),
        sorted(site.roles.items()),
    )
    return str(zlib.crc32(repr((shared, options.classes, options.breaks, found.course)).encode()))


def due(
    site: Site,
    db: Connection,
    matches: Sequence[Match],
    unread: Mapping[str, Unread],
    now: datetime,
) -> Due:
    logged = log.changes(site, unread[LOG].spans)
    edited = {each.name for each in members.of_accounts(db, logged.accounts)}
    work, touched = logged.work | _regraded(site, unread, "grade_grades_history"), logged.touched
    touched |= _regraded(site, unread, "grade_items_history") | work
    whole = {
        each.course.id
        for each in matches
        if each.returns
        or each.course.id in logged.people
        or each.synced.state.plan.partition("/")[2] != _settings(site, each)
    }
    others = [each for each in matches if each.course.id not in whole]
    work |= {each.course.id for each in others if _awaits_comparison(each, now)}
    touched |= work | {each.course.id for each in others if each.synced.name in edited}
    touched |= {each.course.id for each in sorted(others, key=lambda m: _turn(m, now))[:IN_TURN]}
    compared = [each for each in others if each.course.id in touched]
    for each, (plan, marks) in zip(compared, checksums(site, compared).values(), strict=True):
        if plan != each.synced.state.plan:
            whole.add(each.course.id)
        elif marks != each.synced.state.work:
            work.add(each.course.id)
    ids = {each.course.id for each in compared} - whole
    return Due(whole, ids & work, ids - work)


def _regraded(site: Site, unread: Mapping[str, Unread], table: str) -> set[int]:
    if not (spans := unread[table].spans):
        return set()
    return {row[0] for row in site.rows(f"{_HISTORIES[table]} WHERE {within('h.id', spans)}")}


def _is_over(found: Match, now: datetime) -> bool:
    state = found.synced.state
    return bool(state.start and state.start + timedelta(weeks=state.weeks + 1) <= now.date())


def _awaits_comparison(found: Match, now: datetime) -> bool:
    state = found.synced.state
    return _is_over(found, now) and not (state.totals or state.left_out)


def _turn(found: Match, now: datetime) -> float:
    """The longest unchecked come first. A course that is over counts a tenth of its wait."""
    waited = (now - (found.synced.compared_at or _NEVER)).total_seconds()
    return -waited / (10 if _is_over(found, now) else 1)
