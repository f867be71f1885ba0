"""One year and its history at one moment of the store, and the weeks computed from them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from trustcast.alerts import absent_feeds
from trustcast.events.batch import YearId
from trustcast.results import WeeklyResult
from trustcast.state import CourseYear, Snapshot
from trustcast.state.in_memory import OptionsFor
from trustcast.state.past_year import PastYear
from trustcast.step import step
from trustcast.store.database import Connection, Store
from trustcast.store.events.loading import StoredYears
from trustcast.store.runs import results
from trustcast.store.runs.fits import StoredFits
from trustcast.store.runs.provenance import Provenance
from trustcast.store.runs.snapshots import SavedYear
from trustcast.training.history import History, Selection


@dataclass(frozen=True)
class ComputedWeek:
    name: YearId
    result: WeeklyResult
    due_at: datetime
    seconds: float
    provenance: Provenance
    read_until: datetime | None

    def publish(self, db: Connection, *, caught_up: bool) -> None:
        results.publish(
            db, self.name, self.result, self.due_at, self.seconds, "service", self.read_until
        )
        self.provenance.save(db, self.name, self.result.week, caught_up=caught_up)


class RunInputs:
    """It lasts as long as its connection."""

    def __init__(self, store: Store, db: Connection, name: YearId, options: OptionsFor) -> None:
        self._db, self._started = db, time.perf_counter()
        years = StoredYears(db, options)
        self.year = years[name]
        self._history = _StoredHistory(years, StoredFits(store, name), db, options)

    def compute(self, week: int, earlier: Sequence[WeeklyResult]) -> ComputedWeek:
        result = step(self.year, week, self._history, earlier, explain=True)
        started, self._started = self._started, time.perf_counter()
        name, seconds = self.year.name, self._started - started
        provenance = Provenance.read(self._db, name, self.year.details, self._history.used)
        return ComputedWeek(
            name, result, self.year.due_at(week), seconds, provenance, self.year.last_arrival
        )

    def absent_feeds(self, week: int) -> list[str]:
        past = [cohort.snapshot for cohort in self._history.own(self.year, week).cohorts]
        return absent_feeds(self.year.as_of_week(week), past)


class _StoredHistory(History):
    """It saves past years' snapshots, and notes which years were used."""

    def __init__(
        self, years: StoredYears, fits: StoredFits, db: Connection, options: OptionsFor
    ) -> None:
        super().__init__(years, fits)
        self.used: set[YearId] = set()
        self._store, self._served, self._db, self._options = fits.store, fits.name, db, options
        self._saved: dict[YearId, SavedYear] = {}

    def _past(self, name: YearId) -> PastYear:
        if name == self._served:
            return self._years[name]
        if name not in self._saved:
            options, read = self._options(name.course), partial(self._years.__getitem__, name)
            self._saved[name] = SavedYear(self._store, self._db, name, options, read)
        return self._saved[name]

    def _lasting_snapshot(self, year: PastYear, day: float) -> Snapshot:
        return self._saved[year.name].lasting(day)

    def before(self, year: CourseYear, week: int) -> Selection:
        found = super().before(year, week)
        self.used.update(cohort.name for cohort in found.cohorts)
        self.used.update(YearId(each.course, each.year) for each in found.excluded)
        return found
