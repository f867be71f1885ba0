"""Features of a learner's activity, as ranks among peers at the same point of their own year.

Holidays, and weeks in which nobody at all was seen, do not count as time passing.
"""

import numpy as np

from trustcast.arrays import Flags, Floats, Ints
from trustcast.state import Snapshot
from trustcast.state.snapshot import LEAD

RECENT = ("week_rank", "month_rank", "month_days_rank")
OVERALL = ("year_rank", "year_days_rank", "quiet_weeks")
IDLE = ("idle",)
NAMES = (*RECENT, *OVERALL, *IDLE)
_MAX_IDLE_DAYS = 70
_BUSY_DAY = 3  # visitors


def extract(snapshot: Snapshot) -> dict[str, Floats]:
    counts = snapshot.activity[:, : snapshot.activity.shape[1] // 7 * 7]
    days = np.arange(counts.shape[1]) - LEAD
    visited = counts > 0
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
        rows, ends = np.flatnonzero(first == first_week), first + (last - first_week)
        peers = np.flatnonzero((first <= first_week) & began)
        own, of_peers = (_windows(clicks, visits, group, ends[group]) for group in (rows, peers))
        for name, values in own.items():
            features[f"{name}_rank"][rows] = rank(values, of_peers[name])
    quiet = (np.diff(clicks, axis=1) == 0) & (np.arange(last) >= first[:, None])
    features["quiet_weeks"] = quiet.sum(axis=1) / np.maximum(last - first, 1)
    features["idle"] = _idle(visited, open_days, snapshot.start)
    return features


def _feed_is_up(visited: Flags) -> Flags:
    """The days on which anybody was seen. With few visitors, a day without any is no outage."""
    visitors = visited.sum(axis=0)
    seen = np.asarray(visitors > 0)
    return seen if visitors.sum() >= _BUSY_DAY * seen.sum() else np.maximum.accumulate(seen)


def _cumulative(daily: Floats | Flags, edges: Ints) -> Floats:
    weekly = np.einsum("iwd->iw", daily.reshape(len(daily), daily.shape[1] // 7, 7), dtype="f4")
    totals = np.zeros((len(daily), weekly.shape[1] + 1))
    np.cumsum(weekly, axis=1, dtype=float, out=totals[:, 1:])
    return totals[:, edges]


def _windows(clicks: Floats, visits: Floats, rows: Ints, ends: Ints) -> dict[str, Floats]:
    def window(totals: Floats, weeks: int) -> Floats:
        # Rounded, so that totals which were spread over days tie as they should.
        return np.round(totals[rows, ends] - totals[rows, np.maximum(ends - weeks, 0)], 2)

    return {
        "week": window(clicks, 1),
        "month": window(clicks, 4),
        "month_days": window(visits, 4),
        "year": window(clicks, clicks.shape[1]),
        "year_days": window(visits, clicks.shape[1]),
    }


def rank(values: Floats, peers: Floats) -> Floats:
    """The share of peers below each value, with ties counting half."""
    peers, (distinct, which) = np.sort(peers), np.unique(values, return_inverse=True)
    below = (peers.searchsorted(distinct) + peers.searchsorted(distinct, "right")) / 2
    return ((below + 0.5) / (len(peers) + 1))[which]


def _idle(visited: Flags, open_days: Flags, start: Floats) -> Floats:
    """Open days since the last visit or, with none, since a week before the learner's start."""
    open_days_from = np.append(np.cumsum(open_days[::-1])[::-1], 0)
    backwards = np.hstack([np.ones((len(visited), 1), bool), visited])[:, ::-1]
    after = visited.shape[1] - backwards.argmax(axis=1)
    after = np.where(after > 0, after, np.clip(start + LEAD - 7, 0, visited.shape[1]).astype(int))
    return np.asarray(np.minimum(open_days_from[after], _MAX_IDLE_DAYS), float)
