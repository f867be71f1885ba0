"""`data_gap`: when a feed starts to look wrong, and when it is resolved."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trustcast.alerts import absent, activity, marks, submissions
from trustcast.alerts.baseline import Baseline
from trustcast.alerts.feed_history import FeedHistory
from trustcast.alerts.measurement import Measurement
from trustcast.limits import MIN_CELL_SIZE
from trustcast.results.alerts import AlertState, Gap
from trustcast.state import Snapshot

STRETCHES = (7, 14, 21, 35, 56)  # term days


class Check(NamedTuple):
    # (history, baseline, since, first) measures the stretch from term day `first` until today,
    # against how the learners stood on day `since`. None: the stretch holds too little.
    measure: Callable[[FeedHistory, Baseline, float, float], Measurement | None]
    stretches: tuple[int, ...]  # in which it looks for a new gap


# Each feed's checks by id. The ids are stored with a gap, so they must not change.
FEEDS = {
    "submissions": {"few_submissions": Check(submissions.few_submissions, STRETCHES)},
    "marks": {
        "shifted_marks": Check(marks.shifted_marks, (7, 21, 56)),
        "late_marks": Check(marks.late_marks, (7, 14, 35)),
        "mixed_marks": Check(marks.mixed_marks, (7, 21, 56)),
    },
    "activity": {
        "silence": Check(activity.silence, (7, 14, 35)),
        "absence": Check(activity.absence, (21, 35)),
    },
}
NO_DATA = "no_data"  # the id for a feed that has sent nothing, which needs no measurement


def watch(
    state: AlertState, now: Snapshot, past: Sequence[Snapshot], borrowed: bool
) -> dict[str, str]:
    """Bring the state's gaps up to date. Returns the reason for each feed that was resolved."""
    horizon = min([now.day - STRETCHES[-1], *(7 * gap.week - 7 for gap in state.gaps.values())])
    learners = (now.start < now.day) & (now.end > horizon) & ~(now.left < horizon)
    if not learners.any():
        return {}
    history = FeedHistory.of(now, learners)
    baseline = Baseline.of(history, past, borrowed)
    absent_since = absent.expected_weeks(now, past)
    resolved = {}
    for feed in FEEDS:
        gap, reason = state.gaps.get(feed), None
        if gap and gap.check == NO_DATA:
            reason = None if feed in absent_since else "appeared"
        elif gap:
            state.gaps[feed], reason = _followed_up(feed, gap, history, baseline)
        if gap and not reason:
            continue
        if reason in ("resumed", "new_data"):  # the faulty data remain, and must not fire again
            state.read_from[feed] = history.day - STRETCHES[0]
        found = _find(feed, history, baseline, state.read_from.get(feed, -np.inf))
        if not found and feed in absent_since:
            found = Gap(NO_DATA, 0, history.day, absent_since[feed], 0, f"no_{feed}", 0, 0, ())
        if found:
            state.gaps[feed] = replace(found, week=gap.week) if gap else found
        elif reason:
            resolved[feed] = reason
            del state.gaps[feed]
    return resolved


def _find(feed: str, history: FeedHistory, baseline: Baseline, earliest: float) -> Gap | None:
    """Of what is wrong in the latest stretches, that with the highest z-score."""
    wrong = [
        (measurement, check_id, since)
        for check_id, (measure, stretches) in FEEDS[feed].items()
        for since in (history.day - days for days in stretches if history.day - days >= earliest)
        if (measurement := measure(history, baseline, since, since)) and measurement.wrong
    ]
    if not wrong:
        return None
    worst, check_id, since = max(wrong, key=lambda each: each[0].z_score)
    week = history.week_of(worst.began)
    return Gap(check_id, since, history.day, week, float(worst.stake), *_description(worst))


def _followed_up(
    feed: str, gap: Gap, history: FeedHistory, baseline: Baseline
) -> tuple[Gap, str | None]:
    """The gap with today's figures, and the reason if it is resolved.

    It compares with how the learners stood before the gap, so that a lasting fault cannot become
    the norm.
    """
    measure = FEEDS[feed][gap.check].measure
    whole = measure(history, baseline, gap.since, gap.since)
    if whole and whole.learners >= MIN_CELL_SIZE:
        gap = Gap(gap.check, gap.since, gap.found, gap.week, gap.stake, *_description(whole))
    if feed == "activity":  # a learner is seen again, whether by a backfill or by a new visit
        return gap, "resumed" if whole and whole.fine else None
    if whole is None or whole.fine:  # None: the marks were taken back, or the due date moved
        return gap, "corrected"
    for first in (history.day - days for days in STRETCHES if history.day - days >= gap.found):
        new = measure(history, baseline, gap.since, first)
        if new and new.surely_fine and new.stake >= gap.stake / 2:
            return gap, "new_data"
    return gap, None


def _description(found: Measurement) -> tuple[str, float, float, tuple[str, ...]]:
    return found.symptom, float(found.observed), float(found.expected), found.assessments
