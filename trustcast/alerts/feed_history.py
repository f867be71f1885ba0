"""A snapshot as the feed checks read it: without holidays, and sampled if it is large."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trustcast.arrays import Flags, Floats, Ints, Texts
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
    visits: Ints  # [learner, d]: on how many of the first d term days the learner was seen
    period: int  # for how many days the latest totals of activity were given at once

    @classmethod
    def of(cls, snapshot: Snapshot, learners: Flags) -> "FeedHistory":
        calendar, rows = snapshot.course.calendar, np.flatnonzero(learners)
        if len(rows) > SAMPLE:
            rows = np.sort(np.random.default_rng(0).choice(rows, SAMPLE, replace=False))
        columns = np.flatnonzero(snapshot.share[rows].any(axis=0))
        cells = np.ix_(rows, columns)
        clicks = snapshot.activity[rows, LEAD:]
        in_term = ~calendar.on_break(np.arange(clicks.shape[1], dtype=float))
        visits = np.zeros((len(rows), in_term.sum() + 1), np.int16)
        np.cumsum(clicks[:, in_term] > 0, axis=1, out=visits[:, 1:])
        moments = {
            "start": snapshot.start[rows],
            "end": snapshot.end[rows],
            "left": snapshot.left[rows],
            "submitted": snapshot.submitted[rows],
            "due": snapshot.due[cells],
            "handed_in": snapshot.handed_in[cells],
            "marked": snapshot.marked[cells],
        }
        return cls(
            calendar,
            day=float(term_days(calendar, np.array(snapshot.day))),
            titles=snapshot.titles[columns],
            share=snapshot.share[cells],
            mark=snapshot.mark[cells],
            hidden=snapshot.hidden[cells],
            visits=visits,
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
        low, high = (int(min(max(day, 0), self.visits.shape[1] - 1)) for day in (first, last))
        return np.asarray(self.visits[:, high] - self.visits[:, low])

    def average_before(self, day: float | Floats, least: float = 1e-9) -> Floats:
        """Each learner's mean of the marks given before `day`; NaN if they weigh under `least`."""
        total, points = np.einsum("ij,kij->ki", self.marked < day, self._weighed)
        return np.asarray(points / np.where(total >= least, total, np.nan))

    @cached_property
    def _weighed(self) -> Floats:
        return np.stack([self.share, self.share * np.nan_to_num(self.mark)])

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
    holidays = _holidays(calendar)
    if not len(holidays):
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
