"""Reading stored facts. The cost for one learner does not depend on the size of their course."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime
from itertools import chain
from typing import Any, NamedTuple

import msgspec
import pandas as pd
import sqlalchemy as sa

from trustcast import clock
from trustcast.events.batch import YearId
from trustcast.facts import LearnerFacts, YearFacts
from trustcast.facts.predictions import LearnerPredictions, PredictionIndex, YearPredictions
from trustcast.facts.profile import YearProfile, active_weeks
from trustcast.facts.records import YearRecord
from trustcast.store import summaries
from trustcast.store.facts import sources
from trustcast.store.facts.parts import PREDICTIONS, RECORDS, VISITS, Part, chunks
from trustcast.store.prepared import prepared
from trustcast.store.schema import of_year
from trustcast.store.tables import roster, years

PAST_YEARS = 3
# By course: its closed years, the latest first, and their numbers of events.
_Closed = dict[str, dict[YearId, int]]


class PastYear(NamedTuple):
    year: str
    counts: dict[str, int]  # learners who stayed to the end, by class from best to worst


class _Average(msgspec.Struct):
    average: float


class _Profiled(msgspec.Struct, gc=False):
    periods: list[tuple[int, int]]
    attributes: dict[str, Any]


def year(db: sa.Connection, name: YearId) -> YearFacts | None:
    """None until the job has read the year, and for a year that has no events."""
    return _years(db, [name]).get(name)


def _years(db: sa.Connection, names: Collection[YearId]) -> dict[YearId, YearFacts]:
    now = clock.now()
    closed = _closed_years(db, names, now)
    last = {name: _others(name, closed)[:1] for name in names if name not in closed[name.course]}
    records = RECORDS.of_years(db, [*names, *chain.from_iterable(last.values())])
    visits, found = VISITS.of_years(db, names), {}
    for name in records.keys() & names:
        previous = next((records[x] for x in _graded(last.get(name, ()), records)), None)
        has_clicks = visits[name].has_clicks if name in visits else None
        found[name] = YearFacts(records[name], now, name not in last, has_clicks, previous)
    return found


def in_years(
    db: sa.Connection, learners: Mapping[YearId, Collection[str]]
) -> dict[tuple[YearId, str], LearnerFacts]:
    """`each_learner` for a few learners in each of many years, with no query for each year."""
    records, visits = RECORDS.in_years(db, learners), VISITS.in_years(db, learners)
    return {
        (name, learner): facts
        for name, shared in _years(db, learners).items()
        for learner, facts in shared.of_learners(records[name], visits[name], own=False).items()
    }


def each_learner(
    db: sa.Connection,
    name: YearId,
    learners: Iterable[str],
    shared: YearFacts | None = None,
    *,
    own: bool = False,
) -> Iterator[tuple[str, LearnerFacts]]:
    """Their facts as of now, in no set order. One whom the job has not read is left out.

    With `own` they are for the learner to see, and hold nothing that rests on a hidden mark.
    `shared` is `year(db, name)`, if the caller has read it.
    """
    if shared := shared or year(db, name):
        for some in chunks(learners):
            records, visits = (
                RECORDS.of_learners(db, name, some),
                VISITS.of_learners(db, name, some),
            )
            yield from shared.of_learners(records, visits, own=own).items()


def is_behind(db: sa.Connection, name: YearId) -> bool:
    """Whether the store has records of this year that the job has not read yet."""
    progress, state = RECORDS.progress(db, name), summaries.state(db, name)
    return bool(state.events) and (progress is None or progress.version < state.records_version)


def final_grades(db: sa.Connection, name: YearId) -> dict[str, float]:
    """`LearnerFacts.final_grade` of everyone in a closed year, at a fraction of the cost."""
    shared = year(db, name)
    if not (shared and shared.closed and shared.record.graded):
        return {}
    averages = Part(RECORDS.name, YearRecord, _Average).of_learners(db, name)
    return {learner: each.average for learner, each in averages.items()}


def past_years(db: sa.Connection, name: YearId) -> list[PastYear]:
    """How the course's last closed years ended, but for this one. The latest is first."""
    last = _others(name, _closed_years(db, [name], clock.now()))[:PAST_YEARS]
    records = RECORDS.of_years(db, last)
    return [PastYear(each.year, records[each].results) for each in _graded(last, records)]


def predictions(
    db: sa.Connection, name: YearId, learner: str, week: int | None = None
) -> tuple[LearnerPredictions, YearPredictions] | None:
    """A learner's predictions, if they have any; with `week`, that week's alone.

    Where the stored index is behind the runs or lacks that week's row, the runs' tables are read.
    """
    stamp, progress = sources.runs_stamps(db, name).get(name), PREDICTIONS.progress(db, name)
    shared = PREDICTIONS.of_year(db, name)
    if shared and stamp and progress and progress.basis == stamp.text:
        own = PREDICTIONS.of_learners(db, name, [learner]).get(learner)
        if own is None or week in (None, own.weeks[-1].week):
            return (own, shared) if own else None
    index = PredictionIndex(sources.predictions(db, name, week), only=learner)
    own = dict(iter(index)).get(learner)
    medians = shared.medians if shared else None
    return (own, YearPredictions(index.cohorts, medians)) if own else None


def profile(db: sa.Connection, name: YearId, weeks: int) -> YearProfile | None:
    if (shared := year(db, name)) is None or shared.has_clicks is None:
        return None
    records = Part(RECORDS.name, YearRecord, _Profiled).of_learners(db, name)
    attributes = pd.DataFrame([each.attributes for each in records.values()], list(records))
    enrolled = sa.select(*roster.c["learner", "group"]).where(of_year(roster, name))
    groups = pd.Series(dict(db.execute(enrolled).all()), dtype=str)
    periods = {learner: each.periods for learner, each in records.items()}
    active = active_weeks(periods, VISITS.of_learners(db, name), weeks)
    unsupported = shared.record.scheme.unsupported
    return YearProfile(name, shared.course, weeks, attributes, groups, active, unsupported)


def _closed_years(db: sa.Connection, names: Iterable[YearId], now: datetime) -> _Closed:
    found: _Closed = {name.course: {} for name in names}
    for course, label, events in _closed(db, list(found), now):
        found[course][YearId(course, label)] = events
    return found


def _others(name: YearId, closed: _Closed) -> list[YearId]:
    return [each for each, events in closed[name.course].items() if events and each != name]


def _graded(names: Iterable[YearId], records: Mapping[YearId, YearRecord]) -> list[YearId]:
    """A year with no marks or outcomes has no known results."""
    return [name for name in names if name in records and records[name].graded]


@prepared
def _closed(courses: list[str], now: datetime) -> sa.Executable:
    closed = sa.select(*years.c["course", "year", "events"]).where(years.c.closes_at <= now)
    return closed.where(years.c.course.in_(courses)).order_by(years.c.starts_at.desc())
