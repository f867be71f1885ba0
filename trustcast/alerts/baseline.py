"""What past years lead one to expect of this year's assessments."""

import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trustcast.alerts.feed_history import FeedHistory
from trustcast.arrays import Floats
from trustcast.limits import MIN_CELL_SIZE
from trustcast.state import Snapshot

YEARS = 4  # the latest ones
REACH = 400  # days either side of a due date
MARKING_DAYS = 14.0  # the default, when past years give none


@dataclass(frozen=True)
class _PastYear:
    """One past year; the arrays have a row for each of its assessments."""

    history: FeedHistory
    coordinates: Floats  # where it stands in the year, and how much it weighs
    handed_in: Floats
    marks: Floats  # the mean, its square, the correlation with earlier marks, the share at once
    waits: Floats  # a few quantiles of the days from a submission to its mark


@dataclass(frozen=True)
class Baseline:
    """Each of this year's k assessments is expected to go like the past ones most like it."""

    own_years: Sequence[FeedHistory]  # none when the history is borrowed
    handed_in: Floats  # [k, REACH + d]: steady learners' share in before d days past the due date
    mark: Floats  # k, the mean mark; NaN if unknown
    mark_sd: Floats  # k, how much that mean varies among the like assessments
    correlation: Floats  # k, the correlation with learners' earlier marks; NaN if unknown
    marking_days: Floats  # k, within which nine marks in ten come; 0 for a quiz that marks itself

    @classmethod
    def of(cls, now: FeedHistory, past: Sequence[Snapshot], borrowed: bool) -> "Baseline":
        years = _latest(past)
        coordinates = np.vstack([np.empty((0, 2)), *(year.coordinates for year in years)])
        handed_in = np.vstack([np.empty((0, 2 * REACH)), *(year.handed_in for year in years)])
        marks = np.vstack([np.empty((0, 4)), *(year.marks for year in years)])
        waits = np.concatenate([[], *(year.waits for year in years)])
        distance = ((_coordinates(now)[:, None] - coordinates) ** 2).sum(axis=2)
        mark, square, correlations, at_once = (
            _among_alike(distance, figures) for figures in marks.T
        )
        marking_days = np.full(len(mark), MARKING_DAYS)
        if len(waits):  # else marks came with no submissions, so the wait is unknown
            marking_days = np.where((at_once > 0.9) & (not borrowed), 0, np.quantile(waits, 0.9))
        return cls(
            [] if borrowed else [year.history for year in years],
            handed_in=_weights(distance) @ handed_in,
            mark=mark,
            mark_sd=np.sqrt(np.fmax(square - mark**2, 0)),
            correlation=correlations,
            marking_days=marking_days,
        )

    @cached_property
    def median_lag(self) -> Floats:
        """k, the days past the due date by which half of the work is in."""
        before = self.handed_in < self.handed_in[:, -1:] / 2
        return np.asarray(before.sum(axis=1) - REACH - 1, float)


def past_histories(past: Sequence[Snapshot]) -> list[FeedHistory]:
    """The finished learners of the latest years, oldest year first."""
    return [year.history for year in _latest(past)]


def _latest(past: Sequence[Snapshot]) -> list[_PastYear]:
    finished = [each for each in past if each.finished.any()]
    latest = sorted(finished, key=lambda each: each.course.calendar.start)[-YEARS:]
    return [_cached(each) for each in latest]


_cache: dict[int, _PastYear] = {}


def _cached(snapshot: Snapshot) -> _PastYear:
    """A past year is read once, for as long as its snapshot lives."""
    key = id(snapshot)
    if key not in _cache:
        _cache[key] = _past_year(FeedHistory.of(snapshot, snapshot.finished))
        weakref.finalize(snapshot, _cache.pop, key, None)
    return _cache[key]


def _past_year(history: FeedHistory) -> _PastYear:
    done = ~np.isnan(history.handed_in)
    order = np.argsort(history.position, kind="stable")
    steady = ~(history.left[:, None] < history.due + 7) & (history.share > 0)
    for column in order:
        before = order[history.due[0, order] <= history.due[0, column] - 7]
        if len(before):
            steady[:, column] &= done[:, before[-1]]
    rows, columns = np.nonzero(steady & done)
    lag = np.floor(history.handed_in - history.due)[rows, columns]
    counts = np.zeros((len(order), 2 * REACH))
    np.add.at(counts, (columns, np.clip(lag + REACH + 1, 1, 2 * REACH - 1).astype(int)), 1)

    waits = history.marked - history.handed_in
    waits = waits[waits >= 1]
    return _PastYear(
        history,
        _coordinates(history),
        handed_in=counts.cumsum(axis=1) / np.maximum(steady.sum(axis=0), 1)[:, None],
        marks=np.reshape([_marks(history, column) for column in range(len(order))], (-1, 4)),
        waits=np.quantile(waits, np.linspace(0, 1, 21)) if len(waits) else waits,
    )


def _marks(history: FeedHistory, column: int) -> tuple[float, ...]:
    given = ~np.isnan(history.mark[:, column])
    if not given.any():
        return (np.nan,) * 4
    marks = history.mark[given, column]
    earlier = history.average_before(history.marked[:, [column]] - 7)[given]
    at_once = history.marked[given, column] - history.handed_in[given, column] < 1
    return marks.mean(), marks.mean() ** 2, correlation(marks, earlier), at_once.mean()


def correlation(marks: Floats, earlier: Floats) -> float:
    """The correlation of marks with earlier ones; NaN if either are few, all alike or pass/fail."""
    known = ~np.isnan(earlier)
    pair = np.array([marks[known], earlier[known]])
    if known.sum() < MIN_CELL_SIZE or not all(0.05 < spread < 0.33 for spread in pair.std(axis=1)):
        return np.nan
    return float(np.corrcoef(pair)[0, 1])


def _coordinates(history: FeedHistory) -> Floats:
    """One unit is a tenth of the year, or twice the weight."""
    return np.column_stack([10 * history.position, np.log2(history.share.mean(axis=0))])


def _among_alike(distance: Floats, figures: Floats) -> Floats:
    known = ~np.isnan(figures)
    return np.where(known.any(), _weights(distance[:, known]) @ figures[known], np.nan)


def _weights(distance: Floats) -> Floats:
    weights = np.exp(distance.min(axis=1, keepdims=True, initial=np.inf) - distance)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
