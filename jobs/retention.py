"""Anonymises the years that closed longer ago than the school keeps personal data."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from jobs.weekly import planning, summary
from trustcast import errors
from trustcast.events.batch import EVERY_YEAR, YearId
from trustcast.state.in_memory import OptionsFor
from trustcast.store import summaries
from trustcast.store.access_log import inbox
from trustcast.store.access_log.recorder import Recorder
from trustcast.store.calls import counts
from trustcast.store.database import Connection, Store
from trustcast.store.events import year_versions
from trustcast.store.privacy import anonymous_blocks, erasure, retention
from trustcast.store.privacy.retention import ClosedYear
from trustcast.store.runs import schedule

# Left to itself, the service gives a newly imported year this long to be completed or undone.
SETTLING = timedelta(days=7)
_CHANGED = "it changed meanwhile, and is tried again next time"


@dataclass(frozen=True)
class Policy:
    days: int
    options: OptionsFor
    inputs: Collection[str]  # the attributes that any course's model may use
    summarise: Callable[[Connection, YearId], Mapping[str, str]]  # the aggregates to keep
    settling: timedelta = timedelta(0)


@dataclass(frozen=True)
class Outcome:
    year: ClosedYear
    learners: int = 0
    rows: Counter[str] = field(default_factory=Counter)  # deleted, by table
    obstacle: str | None = None  # why it was left as it is


def apply(
    store: Store, policy: Policy, now: datetime, log: Recorder, *, dry_run: bool = False
) -> Iterator[Outcome]:
    """Each year is done whole or not at all, and one that fails does not stop the others."""
    summary.refresh(store, policy.options)
    with store.read() as db:
        due = retention.closed_before(db, now - timedelta(policy.days))
    changed = False
    for year in (each for each in due if each.first_stored <= now - policy.settling):
        try:
            outcome = _one_year(store, policy, now, log, year, dry_run)
        except Exception as error:
            outcome = Outcome(year, obstacle=errors.describe(error))
        changed |= not (dry_run or outcome.obstacle)
        yield outcome
    if changed:
        inbox.file(store)
        erasure.truncate_log(store)


def _one_year(
    store: Store, policy: Policy, now: datetime, log: Recorder, year: ClosedYear, dry_run: bool
) -> Outcome:
    """The slow part only reads. The write is given up if the year has changed since."""
    name = year.name
    with store.read() as db:
        state = summaries.state(db, name)
        if state.stale or retention.closed_before(db, year.closes_at, name) != [year]:
            return Outcome(year, obstacle=_CHANGED)
        if year.has_calendar and _is_owed_work(db, name, policy, now):
            return Outcome(year, obstacle="its last results are owed: `trustcast run` gives them")
        if dry_run:
            people = retention.YearPeople(db, name)
            return Outcome(year, len(people.learners), people.counts())
        read_at = year_versions.read(db, [name])[name]
        learnt_from = state.events and year.has_calendar
        blocks = anonymous_blocks.make(db, name, policy.inputs) if learnt_from else []
        kept = {**policy.summarise(db, name), **counts.to_keep(db, name)}
        replacement = retention.Replacement(now, blocks, kept)
    inbox.file(store)  # or ids that wait there would reach the log afterwards
    with store.write() as db:
        if year_versions.lock(db, [name, EVERY_YEAR])[name] != read_at:
            return Outcome(year, obstacle=_CHANGED)
        learners, rows = retention.anonymise(db, name, replacement)
        log.erase(db, "personal data, by retention", name)
    return Outcome(year, learners, rows)


def _is_owed_work(db: Connection, name: YearId, policy: Policy, now: datetime) -> bool:
    """Its realised trust needs the predictions that are about to go. A failed run is given up."""
    year = schedule.years(db, name)[name]
    if year.open_runs:
        return all(run.state != "failed" for run in year.open_runs)
    if not year.current:
        return False
    due = len(planning.due_weeks(year, policy.options(name.course), now))
    return year.to_close(now) or year.current.week < due
