"""One year's due weeks, run in order and published one by one."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from jobs.notifications import notify
from trustcast import errors
from trustcast.course.options import CourseOptions
from trustcast.errors import NoHistoryError, StoreUnavailableError
from trustcast.events.batch import YearId
from trustcast.results import WeeklyResult
from trustcast.state import CourseYear
from trustcast.step import realise, step
from trustcast.store.database import Store
from trustcast.store.events import loading
from trustcast.store.runs import queue, results
from trustcast.store.runs.fits import StoredFits
from trustcast.store.schema import of_year
from trustcast.store.tables import years
from trustcast.training.history import History


@dataclass
class Outcome:
    name: YearId
    published: list[int] = field(default_factory=list)
    closed: bool = False
    borrowed: tuple[str, ...] = ()
    message: str | None = None  # why some weeks were not published
    failed: bool = False

    def describe(self) -> str:
        """What happened, in a line; empty if nothing did."""
        weeks = self.published
        parts = [
            f"published week {weeks[0]}" if len(weeks) == 1 else "",
            f"published weeks {weeks[0]} to {weeks[-1]}" if len(weeks) > 1 else "",
            f"learnt from {', '.join(self.borrowed)}, having too little history"
            * bool(self.borrowed),
            "published the realised view" * self.closed,
            f"the run failed: {self.message}" if self.failed else self.message,
        ]
        said = "; ".join(filter(None, parts))
        return said and f"{' '.join(self.name)}: {said}"


@dataclass(frozen=True)
class YearRun:
    """Called with a year's name, here or on another machine."""

    store: Store
    options: Mapping[str, CourseOptions]
    now: datetime
    post: notify.MailConfig | None
    hold_seconds: float
    force: bool

    def __call__(self, name: YearId) -> Outcome:
        outcome, weeks = Outcome(name), []
        try:
            with self.store.write() as db:
                weeks = queue.claim(db, name, self.now, self.hold_seconds, force=self.force)
            if weeks:
                self._run(weeks, outcome)
            self._close(outcome)
        except Exception as error:
            outcome.message, outcome.failed = errors.describe(error), True
            if not isinstance(error, StoreUnavailableError):
                with self.store.write() as db:
                    queue.give_up(db, name, weeks, "failed", outcome.message)
        return outcome

    def _options(self, course: str) -> CourseOptions:
        return self.options.get(course) or CourseOptions()

    def _run(self, weeks: list[int], outcome: Outcome) -> None:
        name, started, unlearnt = outcome.name, time.perf_counter(), []
        with self.store.read() as db:
            row = db.execute(sa.select(years).where(of_year(years, name))).one()
            stored = loading.StoredYears(db, self._options)
            year, earlier = stored[name], results.weeks(db, name)
            history = History(stored, StoredFits(self.store, name))
            for week in weeks:
                if earlier and earlier[-1].week >= week:
                    continue
                try:
                    said = step(year, week, history, earlier, explain=True)
                except NoHistoryError as error:
                    unlearnt.append(week)
                    outcome.message = str(error)
                    continue
                if not self._publish(year, said, time.perf_counter() - started, row):
                    return
                earlier.append(results.without_explanations(said))
                outcome.published.append(week)
                outcome.borrowed, outcome.message = said.training.borrowed, None
                started = time.perf_counter()
        if outcome.message:
            with self.store.write() as db:
                queue.give_up(db, name, unlearnt, "no_history", outcome.message)

    def _publish(
        self, year: CourseYear, said: WeeklyResult, seconds: float, row: sa.Row[Any]
    ) -> bool:
        with self.store.write() as db:
            if not queue.settle(db, year.name, said.week, row.rewritten):
                return False
            results.publish(db, year.name, said, year.due_at(said.week), seconds, "service")
            if not queue.open_runs(db, year.name):
                post = None if row.history else self.post
                notify.tell(db, year.name, said.week, year.options, post)
        return True

    def _close(self, outcome: Outcome) -> None:
        """Publish the realised view of a closed year, or mend it after a corrected outcome."""
        name = outcome.name
        with self.store.read() as db:
            row = db.execute(sa.select(years).where(of_year(years, name))).one()
            last = results.last_run(db, name)
            if not to_close(row, self.now) or not last or queue.open_runs(db, name):
                return
            year = loading.load(db, name, self._options(name.course), clicks=False)
            realised = realise(year, results.weeks(db, name), results.realised(db, name))
        unchanged = years.c.records_version == row.records_version
        with self.store.write() as db:
            still = sa.select(years.c.year).where(of_year(years, name), unchanged)
            if db.scalar(still.with_for_update()):
                results.publish_realised(db, name, realised, row.records_version)
                outcome.closed = True


def to_close(year: sa.Row[Any], now: datetime) -> bool:
    closed = year.closes_at is not None and year.closes_at <= now
    return closed and year.realised_version != year.records_version
