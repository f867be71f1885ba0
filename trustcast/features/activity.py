"""Features of a learner's activity, as ranks among peers at the same point of their own year.

Holidays, and weeks in which nobody at all was seen, do not count as time passing.
"""

import numpy as np

from trustcast.arrays import Flags, Floats, Ints, accumulate
from trustcast.state import Snapshot
from trustcast.state.snapshot import LEAD

RECENT = ("week_rank", "month_rank", "month_days_rank")
OVERALL = ("year_rank", "year_days_rank", "quiet_weeks")
IDLE = ("idle",)
NAMES = (*RECENT, *OVERALL, *IDLE)
_MAX_IDLE_DAYS = 70
_BUSY_DAY = 3  # visitors
_BYTE_DAYS = 255  # days that one byte can number, which is quickest


def extract(snapshot: Snapshot) -> dict[str, Floats]:
    counts = snapshot.activity[:, : snapshot.activity.shape[1] // 7 * 7]
    days = np.arange(counts.shape[1]) - LEAD
    visited = (counts > 0).view(np.uint8)
    open_days = ~snapshot.course.calendar.on_break(days.astype(float)) & _feed_is_up(visited)
    open_weeks = open_days.reshape(-1, 7).any(axis=1) | (days[::7] < 0)
    # Column w of each cumulative sum holds everything before the w-th open week.
    edges = np.append(np.flatnonzero(open_weeks), len(open_weeks))
    clicks, visits = _cumulative(counts, edges), _cumulative(visited, edges)
    last = len(edges) - 1
    first = np.minimum(edges.searchsorted((snapshot.start + LEAD) // 7), last)
    # Peers who have withdrawn still count, so that a rank means the same however many have left.
    began = ~(snapshot.left < snapshot.start) & (snapshot.joined < snapshot.day)

    features: dict[str, Floats] = {name: np.zeros(len(counts)) for name in NAMES}
    for first_week in np.unique(first):
        rows = np.flatnonzero(first <= first_week)
        ends = first[rows] + (last - first_week)
        own, peers = np.flatnonzero(ends == last), np.flatnonzero(began[rows])
        for name, values in _windows(clicks, visits, rows, ends).items():
            features[f"{name}_rank"][rows[own]] = rank(values, peers)[own]
    quiet = (clicks[:, 1:] == clicks[:, :-1]) & (np.arange(last)[:, None] >= first).T
    features["quiet_weeks"] = quiet.sum(axis=1, dtype=np.int16) / np.maximum(last - first, 1)
    features["idle"] = _idle(visited, open_days, snapshot.start)
    return features


def _feed_is_up(visited: Ints) -> Flags:
    """The days on which anybody was seen. With few visitors, a day without any is no outage."""
    visitors = visited.sum(axis=0, dtype=np.uint32)
    seen = np.asarray(visitors > 0)
    return seen if visitors.sum() >= _BUSY_DAY * seen.sum() else np.maximum.accumulate(seen)


def _cumulative(daily: Floats | Ints, edges: Ints) -> Floats:
    weeks = daily.T.reshape(daily.shape[1] // 7, 7, len(daily))
    totals = np.zeros((len(daily), len(weeks) + 1), order="F")
    totals[:, 1:] = weeks.sum(axis=1, dtype=daily.dtype).T
    accumulate(np.add, totals)
    return totals if len(edges) == totals.shape[1] else totals[:, edges]


def _windows(clicks: Floats, visits: Floats, rows: Ints, ends: Ints) -> dict[str, Floats]:
    def window(totals: Floats, weeks: int) -> Floats:
        cells = (each * len(totals) + rows for each in (ends, np.maximum(ends - weeks, 0)))
        last, first = map(totals.ravel("F").take, cells)
        return np.asarray((last - first).round(2))  # so that totals spread over days tie

    return {
        "week": window(clicks, 1),
        "month": window(clicks, 4),
        "month_days": window(visits, 4),
        "year": window(clicks, clicks.shape[1]),
        "year_days": window(visits, clicks.shape[1]),
    }


def rank(values: Floats, peers: Ints | Flags) -> Floats:
    """The share of the values of some `peers` that are below each value. Ties count half."""
    distinct, which = np.unique(values, return_inverse=True)
    counts = np.bincount(which[peers], minlength=len(distinct))
    shares: Floats = (counts.cumsum() - counts / 2 + 0.5) / (counts.sum() + 1)
    return shares[which]


def _idle(visited: Ints, open_days: Flags, start: Floats) -> Floats:
    """Open days since the last visit or, with none, since a week before the learner's start."""
    open_days_from = np.append(np.cumsum(open_days[::-1])[::-1], 0)
    after = np.zeros(len(visited), int)
    for first in range(0, visited.shape[1], _BYTE_DAYS):
        some = visited[:, first : first + _BYTE_DAYS]
        last = (some * np.arange(1, some.shape[1] + 1, dtype=np.uint8)).max(axis=1)
        after = np.where(last > 0, last + np.int64(first), after)
    after = np.where(after > 0, after, np.clip(start + LEAD - 7, 0, visited.shape[1]).astype(int))
    return np.asarray(np.minimum(open_days_from[after], _MAX_IDLE_DAYS), float)
