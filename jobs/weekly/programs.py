"""Keeps the programs' trust and alerts in step with what their courses have published."""

import hashlib
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from jobs.notifications.notify import MailConfig
from jobs.notifications.program_mail import Notifier
from jobs.weekly.contacts import ContactCounting
from trustcast.events.batch import YearId
from trustcast.programs.course_tallies import CourseTallies, calendar_week
from trustcast.programs.options import ProgramOptions
from trustcast.programs.pooling import pool
from trustcast.state.in_memory import OptionsFor
from trustcast.store.database import YEARS_IN_A_WRITE, Connection, Store, lock
from trustcast.store.programs import inputs, results
from trustcast.store.runs import queue

log = logging.getLogger(__name__)
KEPT_WEEKS = 52
_PATIENCE = timedelta(days=1)  # with a run that is due and has not begun


@dataclass(frozen=True)
class Pooling:
    store: Store
    programs: Mapping[str, ProgramOptions]
    options: OptionsFor
    mail: MailConfig
    now: datetime

    def refresh(self, *, force: bool = True) -> None:
        """Pool again if anything has changed. Without `force`, new notes may wait a minute."""
        with self.store.read() as db:
            fingerprints = self._fingerprints(db)
        digest, programs = self._digest(fingerprints), dict(sorted(self.programs.items()))
        if self._pool(fingerprints, digest):
            counting = ContactCounting(self.store, programs, fingerprints, digest, self._since)
            counting.refresh(force=force)

    def _pool(self, fingerprints: Mapping[YearId, str], digest: str) -> bool:
        """Whether the results are now current. Of two schedulers, one stores and mails them."""
        with self.store.read() as db:
            if digest == results.digest(db):
                return True
            if self._runs_under_way(db) or self._fingerprints(db) != fingerprints:
                return False
            cached = inputs.cached(db, fingerprints)
            fresh = [inputs.read(db, name) for name in fingerprints if name not in cached]
        pooled = pool([*cached.values(), *fresh], self.programs, self._since)
        self._cache(fresh, fingerprints)
        with self.store.write() as db:
            lock(db, "programs")
            if digest == results.digest(db) or self._fingerprints(db) != fingerprints:
                return False
            announced = Notifier(db, pooled, self.options, self.mail).notify()
            results.replace(db, pooled.programs, announced, pooled.trust, digest)
            inputs.keep_only(db, fingerprints)
        for name, result in pooled.programs.items():
            if fingerprints and not result.courses:
                log.warning("None of the courses of the program %r has a published week", name)
        return True

    @property
    def _since(self) -> int:
        return calendar_week(self.now.toordinal()) - KEPT_WEEKS

    def _fingerprints(self, db: Connection) -> dict[YearId, str]:
        monday = self.now - timedelta(days=self.now.weekday())
        first = monday.replace(hour=0, minute=0, second=0, microsecond=0)
        return inputs.fingerprints(db, first - timedelta(weeks=KEPT_WEEKS + 1))

    def _digest(self, fingerprints: Mapping[YearId, str]) -> str:
        pooled = (self._since, sorted(self.programs.items()), sorted(fingerprints.items()))
        return hashlib.sha256(repr(pooled).encode()).hexdigest()

    def _runs_under_way(self, db: Connection) -> bool:
        """Then the courses' own alerts are not all out, and a program's week would be half done."""
        return any(
            run.leased or run.due_at > self.now - _PATIENCE
            for run in queue.open_runs(db)
            if run.week != queue.REVISION and run.state in ("waiting", "running")
        )

    def _cache(self, fresh: list[CourseTallies], fingerprints: Mapping[YearId, str]) -> None:
        for first in range(0, len(fresh), YEARS_IN_A_WRITE):
            with self.store.write() as db:
                inputs.save(db, fresh[first : first + YEARS_IN_A_WRITE], fingerprints)
