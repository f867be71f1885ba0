"""The metrics of the sync with Moodle."""

from collections.abc import Iterator
from datetime import datetime

from service.metrics.series import Sample
from service.settings import Settings
from service.sync_health import SyncHealth
from trustcast.store.database import Connection
from trustcast.store.moodle.records import SyncedCourse

HELP = {
    "sync_last_success_timestamp_seconds": "When the last successful sync with Moodle began.",
    "sync_failed": "1 while the last sync with Moodle has failed.",
    "sync_stale": "1 while no sync has succeeded for four intervals, and at least two hours.",
    "sync_courses": "Moodle courses that sync follows, by state.",
}


def samples(db: Connection, settings: Settings, now: datetime) -> Iterator[Sample]:
    if (health := SyncHealth.read(db, settings, now)) is None:
        return
    if succeeded := health.status and health.status.succeeded_at:
        yield "sync_last_success_timestamp_seconds", {}, succeeded.timestamp()
    yield "sync_failed", {}, bool(health.status and health.status.error)
    yield "sync_stale", {}, health.stale
    states = [_state(each) for each in health.followed]
    for state in ("read", "left_out", "problem", "totals_differ"):
        yield "sync_courses", {"state": state}, states.count(state)


def _state(course: SyncedCourse) -> str:
    state = course.state
    if state.problem:
        return "problem"
    if state.left_out:
        return "left_out"
    return "totals_differ" if state.totals and state.totals.mismatches else "read"
