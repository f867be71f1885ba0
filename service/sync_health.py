"""How the sync with Moodle is going, for `status` and for metrics."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from service.settings import Settings
from trustcast.store.database import Connection
from trustcast.store.moodle import courses, progress
from trustcast.store.moodle.records import SyncedCourse, SyncStatus

_STALE_INTERVALS, _STALE_LEAST = 4, timedelta(hours=2)


@dataclass(frozen=True)
class SyncHealth:
    status: SyncStatus | None  # None before the first attempt
    followed: list[SyncedCourse]
    stale: bool

    @classmethod
    def read(cls, db: Connection, settings: Settings, now: datetime) -> "SyncHealth | None":
        """None for a school that does not sync."""
        status, options = progress.status(db), settings.moodle
        if not progress.is_in_use(status, now, configured=bool(options.database_url)):
            return None
        allowed = max(_STALE_INTERVALS * timedelta(minutes=options.every_minutes), _STALE_LEAST)
        stale = not (status and status.succeeded_at) or now - status.succeeded_at > allowed
        return cls(status, courses.every(db, followed=True), stale)

    def lines(self) -> Iterator[str]:
        succeeded = self.status and self.status.succeeded_at
        if succeeded:
            read = sum(each.name is not None for each in self.followed)
            late = "; that is too long ago: is `trustcast serve` running?" * self.stale
            yield f"Moodle: {read:,} courses, last synced {succeeded:%Y-%m-%d %H:%M} UTC{late}"
        else:
            yield "Moodle: no sync has finished yet; `trustcast sync` does one"
        if self.status and self.status.error:
            yield f"  The last sync failed: {self.status.error}"
        for each in self.followed:
            if each.state.problem:
                yield f"  {each.state.short_name}: {each.state.problem}"
            if (totals := each.state.totals) and totals.mismatches:
                yield f"  {each.state.short_name}: {totals.difference}"
