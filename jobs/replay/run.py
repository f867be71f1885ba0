"""A year run again week by week, each week on what was known then. It needs no database."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from jobs import executor
from jobs.replay.calls import ReplayedCalls, replay_calls
from trustcast import clock
from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.results import Realised, WeeklyResult
from trustcast.state import CourseYear
from trustcast.step import realise, step
from trustcast.training.history import History, Holdout

Watcher = Callable[[int, int], object]  # told how much is done, and out of what
_AT_ONCE = 32  # replays held in memory


@dataclass(frozen=True)
class Replay:
    year: CourseYear
    weeks: list[WeeklyResult]
    realised: Realised | None  # None while the year is open
    holdout: float | None = None
    calls: ReplayedCalls | None = None


def replay(
    years: Mapping[YearId, CourseYear],
    name: YearId,
    *,
    holdout: float | None = None,
    explain: bool = False,
    calls: int | None = None,
    now: datetime | None = None,
    progress: Watcher = lambda done, total: None,
) -> Replay:
    """Run every week that is due. The model is the one in the year's options.

    `calls` is how many calls there is time for in a week, if they are wanted.
    """
    year, now = years[name], now or clock.now()
    due, closed = year.weeks_due(now), year.closes_at <= now
    if not due:
        raise InputError(f"{year} has no week to replay: its first week has not ended")
    if not len(year.learners):
        raise InputError(f"{year} has no learner: it needs `enrolment` events")
    if holdout is not None and not closed:
        raise InputError(f"Learners can be held out only of a closed year, and {year} is open")
    history = History(years) if holdout is None else Holdout(year, holdout)
    weeks: list[WeeklyResult] = []
    for week in due:
        weeks.append(step(year, week, history, weeks, explain=explain))
        progress(week, len(due))
    listed = replay_calls(year, history, weeks, calls) if calls else None
    return Replay(year, weeks, realise(year, weeks) if closed else None, holdout, listed)


def replay_all(
    years: Mapping[YearId, CourseYear],
    names: Sequence[YearId],
    address: str | None = None,
    *,
    holdout: float | None = None,
    explain: bool = False,
    calls: int | None = None,
) -> Iterator[Replay | Exception]:
    """Each year's replay or its failure, in order: on the Dask cluster at `address`, or here."""
    one = partial(_replay_among, holdout=holdout, explain=explain, calls=calls, now=clock.now())
    for start in range(0, len(names), _AT_ONCE):
        parcels = [_parcel(years, name) for name in names[start : start + _AT_ONCE]]
        yield from executor.run_all(one, parcels, address)


@dataclass(frozen=True)
class _Parcel:
    """A year to replay, with only the years that it may learn from."""

    name: YearId
    years: Mapping[YearId, CourseYear]
    error: InputError | None = None


def _parcel(years: Mapping[YearId, CourseYear], name: YearId) -> _Parcel:
    try:
        year = years[name]
        return _Parcel(name, {each.name: each for each in [year, *History(years).needed(year)]})
    except InputError as error:
        return _Parcel(name, {}, error)


def _replay_among(
    parcel: _Parcel, holdout: float | None, explain: bool, calls: int | None, now: datetime
) -> Replay:
    if parcel.error:
        raise parcel.error
    return replay(parcel.years, parcel.name, holdout=holdout, explain=explain, calls=calls, now=now)
