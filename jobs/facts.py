"""Keeps the facts that pages show in step with events and runs, reading only what is new."""

import logging
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from trustcast import clock, errors
from trustcast.arrays import Keys
from trustcast.course.definition import Course
from trustcast.course.options import CourseOptions
from trustcast.events.batch import EVERY_YEAR, YearId
from trustcast.events.retractions import Retractions
from trustcast.facts.predictions import (
    CohortSummary,
    LearnerPredictions,
    MedianFacts,
    PredictionIndex,
    YearPredictions,
)
from trustcast.facts.records import RecordReader
from trustcast.facts.visits import visit_days
from trustcast.state import CourseYear
from trustcast.state.in_memory import OptionsFor
from trustcast.store import roster, summaries
from trustcast.store.database import Connection, Store
from trustcast.store.events import loading
from trustcast.store.facts import parts, reading, sources
from trustcast.store.facts.parts import PREDICTIONS, RECORDS, VISITS, Progress, Update, YearVisits
from trustcast.store.summaries import SummaryState

log = logging.getLogger(__name__)
MEDIAN_SAMPLE = 5000  # of more learners, medians are taken over an evenly spaced sample


@dataclass(frozen=True)
class _YearSources:
    """How far a year's events and runs have got."""

    state: SummaryState
    every_year: SummaryState | None
    runs: sources.RunsStamp | None
    options: CourseOptions

    @property
    def ended(self) -> bool:
        return bool(self.state.ends_at and self.state.ends_at <= clock.now())

    def target(self, part: str) -> Progress | None:
        """The progress at which a part is current. None where the year needs no such part."""
        state, everywhere = self.state, self.every_year
        if state.anonymised_at and part != RECORDS.name:
            return None
        if part == PREDICTIONS.name:
            return Progress(self.runs.text, state.rewritten) if self.runs else None
        if not (state.events and state.details):
            return None
        # An ended year hears of a retraction for every year through its own version.
        retractions = everywhere.version if everywhere and not self.ended else 0
        if part == RECORDS.name:
            options = self.options
            basis = f"{state.rewritten} {self.ended} {options.delay_hours} {options.missing_work}"
            return Progress(basis, state.records_version, retractions)
        if state.history and not self.runs:  # no page shows its visits
            return None
        calendar = Course.of(state.details).calendar
        undone = everywhere.rewritten if everywhere else 0
        basis = f"{state.rewritten} {undone} {calendar.start} {calendar.timezone}"
        return Progress(basis, state.version, retractions)


def refresh(store: Store, options: OptionsFor, *, only_predicted: bool = False) -> None:
    """Bring every summarised year up to date. A year that fails does not stop the others."""
    with store.read() as db:
        years, done = _sources(db, options), parts.all_progress(db)
    # Each caller takes the courses in an order of its own, so that several share the work.
    places = {name.course: random.random() for name in years}
    for name, year in sorted(years.items(), key=lambda each: places[each[0].course]):
        for part, update in _UPDATES.items():
            postponed = part is PREDICTIONS and year.runs and year.runs.running
            if postponed or (only_predicted and not year.runs):
                continue
            try:
                if year.target(part.name) != done.get((name, part.name)):
                    _refresh_part(store, name, options, part, update)
            except Exception as error:
                log.error("%s: facts are not current: %s", " ".join(name), errors.describe(error))


def _sources(
    db: Connection, options: OptionsFor, only: YearId | None = None
) -> dict[YearId, _YearSources]:
    states = summaries.states(db, only)
    every_year, stamps = states.pop(EVERY_YEAR, None), sources.runs_stamps(db, only)
    return {
        name: _YearSources(state, every_year, stamps.get(name), options(name.course))
        for name, state in states.items()
    }


# Given the year, the progress to reach, and the progress so far unless it must start again.
_Updater = Callable[[Connection, _YearSources, Progress, Progress | None], Update]


def _refresh_part(
    store: Store, name: YearId, options: OptionsFor, part: parts.AnyPart, updater: _Updater
) -> None:
    with store.read() as db:
        year = _sources(db, options, name)[name]
        target, before = year.target(part.name), part.progress(db, name)
        if target == before:
            return
        resumed = before if before and target and before.basis == target.basis else None
        update = updater(db, year, target, resumed) if target else None
    with store.write() as db:
        part.save(db, name, update, year.state.rewritten, before)


def _records(
    db: Connection, year: _YearSources, target: Progress, since: Progress | None
) -> Update:
    """Only the learners that new records name. An ended year is read whole, for its results."""
    name, records = year.state.name, loading.records(db, year.state.name)
    changed = None
    if since and since.every_year_version == target.every_year_version and not year.ended:
        changed = _changed_learners(db, name, since.version)
    if changed is not None:
        records = records.filter(pc.or_(pc.is_in(records["learner"], changed), _shared(records)))
    reader = RecordReader(CourseYear(name, records, (), year.options), records, ended=year.ended)
    record = reader.year()
    if changed is not None and (stored := RECORDS.of_year(db, name)):
        record = replace(stored, feeds=stored.feeds | record.feeds)
    learners = parts.encoded(
        () if year.state.anonymised_at else reader.learners(attributes=year.ended)
    )
    return Update(target, record, learners, whole=changed is None)


def _shared(records: pa.Table) -> pa.Array:
    """Those that name no learner may affect anyone."""
    return records["learner"].is_null()


def _changed_learners(db: Connection, name: YearId, version: int) -> pa.Array | None:
    """The learners that new records name, or None where anyone may be affected."""
    if not (new := list(sources.events_since(db, name, "records", version))):
        return None
    records = pa.concat_tables(new)
    return None if pc.any(_shared(records)).as_py() else pc.unique(records["learner"])


def _visits(db: Connection, year: _YearSources, target: Progress, since: Progress | None) -> Update:
    """Only the new clicks, unless a stored one has been retracted or restored."""
    name, stored = year.state.name, VISITS.of_year(db, year.state.name) if since else None
    known = np.array(stored.retracted if stored else (), np.uint64)
    retracted = known if since and not _has_retractions(db, name, since) else _retracted(db, name)
    if since and len(sources.stored_among(db, name, "clicks", np.setxor1d(known, retracted))):
        since = stored = None
    clicks = sources.events_since(db, name, "clicks", since.version if since else 0)
    found = visit_days(clicks, Course.of(year.state.details or {}).calendar, retracted)
    before = VISITS.of_learners(db, name, found) if since else {}
    changed = parts.encoded(
        (learner, sorted(days.union(before.get(learner, ()))))
        for learner, days in found.items()
        if not days.issubset(before.get(learner, ()))
    )
    shared = YearVisits(bool(found or (stored and stored.has_clicks)), retracted.tolist())
    return Update(target, shared, changed, whole=since is None)


def _has_retractions(db: Connection, name: YearId, since: Progress) -> bool:
    versions = {name: since.version, EVERY_YEAR: since.every_year_version}
    return any(sources.has_retractions_since(db, *each) for each in versions.items())


def _retracted(db: Connection, name: YearId) -> Keys:
    """The keys that are retracted and may be those of clicks."""
    keys = Retractions(loading.records(db, name)).retracted_keys()
    return np.setdiff1d(keys, sources.stored_among(db, name, "records", keys))


def _predictions(
    db: Connection, year: _YearSources, target: Progress, _: Progress | None
) -> Update:
    """Only the new weeks, unless an earlier one has changed."""
    name = year.state.name
    cohorts = _unchanged_cohorts(db, name, target)
    index = PredictionIndex(sources.predictions(db, name, after=max(cohorts, default=0)))
    shared = reading.year(db, name)
    ids = sorted(roster.groups(db, name))
    sample = ids[:: len(ids) // MEDIAN_SAMPLE + 1]
    enrolled = reading.each_learner(db, name, sample, shared, own=True)
    learners = (facts for _, facts in enrolled if facts.started)
    medians = MedianFacts.of(learners, shared.date(shared.day)) if shared else None
    changed = parts.encoded(_after_stored_weeks(db, name, index) if cohorts else index)
    of_year = YearPredictions(index.cohorts | cohorts, medians)
    return Update(target, of_year, changed, whole=not cohorts)


def _unchanged_cohorts(db: Connection, name: YearId, target: Progress) -> dict[int, CohortSummary]:
    """Those of the weeks that are stored, if all of them stand as they were."""
    stored = PREDICTIONS.of_year(db, name)
    if not stored or not stored.cohorts:
        return {}
    stamp = sources.runs_stamps(db, name, up_to=max(stored.cohorts)).get(name)
    same = stamp and PREDICTIONS.progress(db, name) == replace(target, basis=stamp.text)
    return stored.cohorts if same else {}


def _after_stored_weeks(
    db: Connection, name: YearId, index: PredictionIndex
) -> Iterator[tuple[str, LearnerPredictions]]:
    for chunk in parts.chunks(index):
        stored = PREDICTIONS.of_learners(db, name, [learner for learner, _ in chunk])
        for learner, new in chunk:
            earlier = stored[learner].weeks if learner in stored else []
            yield learner, LearnerPredictions(earlier + new.weeks, new.latest)


_UPDATES: dict[parts.AnyPart, _Updater] = {
    RECORDS: _records,
    VISITS: _visits,
    PREDICTIONS: _predictions,
}
