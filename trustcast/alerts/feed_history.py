"""A snapshot as the feed checks read it: without holidays, and sampled if it is large."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trustcast.arrays import Flags, Floats, Ints, Texts, take_rows
from trustcast.course.calendar import Calendar
from trustcast.state.snapshot import LEAD, Snapshot

SAMPLE = 4_000  # learners; more would not change a verdict


@dataclass(frozen=True)
class FeedHistory:
    """Moments are term days: days since the start, less holidays. Only weighted work is kept."""

    calendar: Calendar
    day: float
    titles: Texts
    start: Floats
    end: Floats
    left: Floats
    submitted: Floats
    share: Floats
    due: Floats
    handed_in: Floats
    marked: Floats
    mark: Floats
    hidden: Flags  # it has a mark, which is not released
    visits: Flags  # [learner, term day]
    period: int  # for how many days the latest totals of activity were given at once

    @classmethod
    def of(cls, snapshot: Snapshot, learners: Flags) -> "FeedHistory":
        calendar, rows = snapshot.course.calendar, np.flatnonzero(learners)
        if len(rows) > SAMPLE:
            rows = np.sort(np.random.default_rng(0).choice(rows, SAMPLE, replace=False))
        columns = np.flatnonzero(snapshot.share[rows].any(axis=0))

        def cells(table: NDArray[Any]) -> NDArray[Any]:
            return take_rows(table[:, columns], rows)

        clicks = take_rows(snapshot.activity[:, LEAD:], rows)
        in_term = ~calendar.on_break(np.arange(clicks.shape[1], dtype=float))
        moments = {
            "start": snapshot.start[rows],
            "end": snapshot.end[rows],
            "left": snapshot.left[rows],
            "submitted": snapshot.submitted[rows],
            "due": cells(snapshot.due),
            "handed_in": cells(snapshot.handed_in),
            "marked": cells(snapshot.marked),
        }
        return cls(
            calendar,
            day=float(term_days(calendar, np.array(snapshot.day))),
            titles=snapshot.titles[columns],
            share=cells(snapshot.share),
            mark=cells(snapshot.mark),
            hidden=cells(snapshot.hidden),
            visits=(clicks > 0)[:, in_term],
            period=_period(clicks.sum(axis=0)),
            **{name: term_days(calendar, days) for name, days in moments.items()},
        )

    @property
    def size(self) -> int:
        return len(self.start)

    @cached_property
    def position(self) -> Floats:
        """How far into a learner's year each assessment is due, from 0 to 1."""
        length = np.maximum(self.end - self.start, 1)
        return np.asarray(((self.due - self.start[:, None]) / length[:, None]).mean(axis=0))

    def days_seen(self, first: float, last: float) -> Ints:
        """On how many term days from `first` up to `last` each learner was seen."""
        days = self.visits[:, int(max(first, 0)) : int(max(last, 0))]
        return np.asarray(days.view(np.uint8).sum(axis=1, dtype=np.uint16))

    def average_before(self, day: float | Floats, least: float = 1e-9) -> Floats:
        """Each learner's mean of the marks given before `day`; NaN if they weigh under `least`."""
        known = (self.marked < day).astype(float)
        total, points = (np.einsum("ij,ij->i", known, x) for x in (self.share, self._points))
        return np.asarray(points / np.where(total >= least, total, np.nan))

    @cached_property
    def _points(self) -> Floats:
        return np.where(np.isnan(self.mark), 0, self.share * self.mark)

    def week_of(self, day: float) -> int:
        """The calendar week that holds a term day."""
        holidays = _holidays(self.calendar)
        passed = (holidays - np.arange(len(holidays)) <= day).sum()
        return max(int((day + passed) // 7) + 1, 1)


def term_days(calendar: Calendar, days: Floats) -> Floats:
    """Days on a clock that stops during holidays.

    >>> from datetime import date
    >>> spring = Calendar(date(2027, 3, 1), 10, breaks=((date(2027, 3, 8), date(2027, 3, 14)),))
    >>> term_days(spring, np.array([6.0, 9, 15])).tolist()
    [6.0, 7.0, 8.0]
    """
    if not calendar.breaks or not len(holidays := _holidays(calendar)):
        return days
    edges = np.union1d(holidays, holidays + 1)
    return np.asarray(days - np.interp(days, edges, np.searchsorted(holidays, edges)))


def _holidays(calendar: Calendar) -> Floats:
    days = np.arange(7.0 * calendar.weeks + 2 * 366)
    return days[calendar.on_break(days)]


def _period(daily: Floats) -> int:
    """A total is spread evenly over its days, which then have the same sum. 0 for plain clicks.

    >>> _period(np.array([3, 2.5, 2.5, 2.5, 0, 0])), _period(np.array([3.0, 5, 0]))
    (3, 0)
    """
    given = np.trim_zeros(daily, "b")[::-1]
    same = int(np.cumprod(given == given[:1]).sum())
    return same if same > 2 else 0
