"""Keeps each year's dates and its roster in step with its events, for the scheduler and pages."""

from collections import deque
from datetime import timedelta
from typing import Any, Protocol

from jobs.weekly.course_changes import changes
from trustcast import clock
from trustcast.course.definition import Course
from trustcast.course.options import CourseOptions
from trustcast.course.scheme import cannot_follow
from trustcast.course.timetable import Timetable
from trustcast.errors import InputError
from trustcast.events.batch import EVERY_YEAR, YearId
from trustcast.state import CourseYear
from trustcast.state.in_memory import OptionsFor
from trustcast.state.unused import unused
from trustcast.store import summaries
from trustcast.store.database import YEARS_IN_A_WRITE, Connection, Store
from trustcast.store.events import loading, year_versions
from trustcast.store.runs import replays
from trustcast.store.summaries import RosterEntry, SummaryState

_INSTANT = timedelta(milliseconds=1)  # so that an event dated now counts
_LEARNERS_IN_A_WRITE = 5_000
_Roster = dict[str, RosterEntry]


class Summarised(Protocol):
    @property
    def details(self) -> Any: ...
    @property
    def weeks(self) -> Any: ...


def timetable(year: Summarised, options: CourseOptions) -> Timetable:
    """Of a year whose course is known."""
    return Timetable(Course.of(year.details).calendar, year.weeks, options)


def dates(year: CourseYear) -> dict[str, Any]:
    """The columns of `years` that say when a year runs."""
    return {
        "details": year.details,
        "weeks": year.weeks,
        "starts_at": year.calendar.instant(0),
        "ends_at": year.ends_at,
        "closes_at": year.closes_at,
    }


def refresh(store: Store, options: OptionsFor) -> None:
    """Summarise the years whose records or settings have changed, or whose roster is due to."""
    _spread_retractions(store)
    with store.read() as db:
        states = [each for name, each in summaries.states(db).items() if name != EVERY_YEAR]
    due = deque(sorted(each.name for each in states if _is_due(each, options(each.course))))
    while due:
        _summarise(store, due, options)


def _is_due(state: SummaryState, options: CourseOptions) -> bool:
    if state.stale or (state.summary_expires_at and state.summary_expires_at <= clock.now()):
        return True
    known = state.events and state.details
    return bool(known and timetable(state, options).closes_at != state.closes_at)


def _spread_retractions(store: Store) -> None:
    """A retraction that names no year changes the records of the year that holds its target."""
    with store.read() as db:
        everywhere = summaries.states(db, EVERY_YEAR).get(EVERY_YEAR)
        if everywhere is None or not everywhere.stale:
            return
        names = summaries.retracted_from(db, everywhere)
    for name in names:
        with store.write() as db:
            year_versions.touch(db, name)
    with store.write() as db:
        summaries.save(db, everywhere, {})


def _summarise(store: Store, due: deque[YearId], options: OptionsFor) -> None:
    """Take some years from `due`, and save them in one transaction."""
    read: list[tuple[SummaryState, dict[str, Any], _Roster, _Roster]] = []
    learners = 0
    with store.read() as db:
        while due and len(read) < YEARS_IN_A_WRITE and learners < _LEARNERS_IN_A_WRITE:
            state = summaries.state(db, name := due.popleft())
            summary, entries = _read(db, state, options(name.course))
            read.append((state, summary, summaries.roster_entries(db, name), entries))
            learners += len(entries)
    with store.write() as db:
        for state, summary, before, entries in read:
            if summaries.save(db, state, summary):
                summaries.update_roster(db, state.name, before, entries)
                if _is_redefined(state.details, summary["details"]):
                    replays.forget(db, state.name)


def _is_redefined(old: dict[str, Any] | None, new: dict[str, Any] | None) -> bool:
    return bool(old and new and old != new and any(changes(Course.of(old), Course.of(new))))


def _read(
    db: Connection, state: SummaryState, options: CourseOptions
) -> tuple[dict[str, Any], _Roster]:
    try:
        year = loading.load(db, state.name, options, clicks=False)
        today = year.calendar.day(clock.now() + _INSTANT)
        return _summary(year, today, state), {} if state.anonymised_at else _roster(year, today)
    except InputError as error:
        return dict.fromkeys(summaries.COLUMNS) | {"missing": str(error)}, {}


def _summary(year: CourseYear, today: float, state: SummaryState) -> dict[str, Any]:
    final = year.final()
    empty = {
        "no learner is enrolled": final.learners,
        "no assessment is announced": final.assessments,
    }
    faults = [words for words, found in empty.items() if not len(found)] + unused(year)
    unsupported = final.scheme.unsupported
    next_change = year.enrolments.next_change(today)
    return dates(year) | {
        "learners": len(final.learners),
        "history": year.ends_at <= state.first_stored,
        "missing": "; ".join(faults) or None,
        "unsupported": cannot_follow(unsupported) if unsupported else None,
        "summary_expires_at": None if next_change is None else year.calendar.instant(next_change),
    }


def _roster(year: CourseYear, today: float) -> _Roster:
    people = year.enrolments.class_list(today).to_pydict()
    return {
        learner: RosterEntry(name, email and email.lower(), *rest)
        for learner, name, email, *rest in zip(*people.values(), strict=True)
    }
