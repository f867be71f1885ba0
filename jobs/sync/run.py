"""One sync: read what is new in Moodle's database, and store it."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime

from consumers.moodle.database import catalogue, dates
from consumers.moodle.database.columns import LOG
from consumers.moodle.database.options import MoodleOptions
from consumers.moodle.database.site import Site
from jobs.sync import activity, changes, matching
from jobs.sync.gradebooks import Gradebooks
from jobs.sync.matching import Match, Names
from jobs.sync.result import SyncResult
from trustcast import clock, errors
from trustcast.events.batch import YearId
from trustcast.store.events.writer import EventWriter
from trustcast.store.moodle import courses, events, progress
from trustcast.store.moodle.records import Watermark

_NO_ZONE = "Moodle does not state its time zone, so weeks end in UTC: set moodle.timezone."


def sync(writer: EventWriter, options: MoodleOptions) -> SyncResult:
    """It waits for any other process's sync. A course that cannot be read does not fail it."""
    store = writer.store
    with progress.turn(store):
        started = clock.now()
        with store.write() as db:
            progress.note_attempt(db, started)
        try:
            with Site(options) as site:
                result = _sync(site, writer, started, dry_run=False)
        except Exception as error:
            with store.write() as db:
                progress.note_failure(db, errors.describe(error))
            raise
        with store.write() as db:
            progress.note_success(db, started)
    return result


def dry_run(writer: EventWriter, options: MoodleOptions) -> SyncResult:
    """Match and read the courses that a sync would, but no clicks, and store nothing."""
    with Site(options) as site:
        return _sync(site, writer, clock.now(), dry_run=True)


def _sync(site: Site, writer: EventWriter, now: datetime, *, dry_run: bool) -> SyncResult:
    site.check_access()
    dates.check_settings(site.options)
    with writer.store.read() as db:
        marks, stored, sealed = progress.watermarks(db), courses.every(db), events.sealed_years(db)
    unread = changes.survey(site, marks, int(now.timestamp()))
    chosen = catalogue.chosen_courses(site)
    matches, dropped = matching.match(chosen, stored)
    result = SyncResult(
        {each.course.id: each.synced for each in matches}, notes=_notes(site, chosen)
    )
    readable = []
    for each in matches:
        if reason := _unreadable(each, sealed):
            state = replace(each.synced.state, left_out=reason, problem=None)
            result.courses[each.course.id] = left = replace(
                each.synced, state=state, followed=False
            )
            dropped += [left] if each.synced.followed and each.synced.compared_at else []
        else:
            readable.append(each)
    with writer.store.read() as db:
        due = changes.due(site, db, readable, unread, now)
    if not dry_run:
        with writer.store.write() as db:
            courses.save(db, dropped)
            courses.note_compared(db, due.unchanged, now)
            if new := {name: each.watermark for name, each in unread.items() if name not in marks}:
                progress.save_watermarks(db, new)

    clicks = marks.get(activity.WATERMARK, Watermark())
    names, spans = Names(stored, readable), unread[LOG].spans
    gradebooks = Gradebooks(site, writer, names, spans, now, result, clicks.position > 0, dry_run)
    wanted = due.whole | due.work
    gradebooks.sync([each for each in readable if each.course.id in wanted], due.whole)
    if not dry_run:
        with writer.store.write() as db:
            progress.save_watermarks(db, {name: each.watermark for name, each in unread.items()})
            courses.note_checked(db, now, but=wanted)
        years = {each.name: each for each in result.courses.values() if each.name and each.followed}
        result.stored += activity.sync(site, writer, years, clicks, int(now.timestamp()))
    return result


def _unreadable(found: Match, sealed: Collection[YearId]) -> str | None:
    if found.course.correction.skip:
        return "moodle.courses skips it"
    if found.synced.name in sealed:
        return "its year is sealed, under keep_ids_days or keep_personal_days"
    if found.synced.state.ended:
        return found.synced.state.left_out
    return None if found.course.start else "it has no start date: give one in moodle.courses"


def _notes(site: Site, chosen: list[catalogue.MoodleCourse]) -> list[str]:
    unknown = catalogue.unknown_corrections(site, chosen)
    notes = [f"moodle.courses names {name!r}, which is none of these courses." for name in unknown]
    return notes + [_NO_ZONE] * (site.timezone is None)
