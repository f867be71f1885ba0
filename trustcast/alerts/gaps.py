"""`data_gap`: when a feed starts to look wrong, and when it is mended."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trustcast.alerts import activity, marks, submissions
from trustcast.alerts.baseline import Baseline
from trustcast.alerts.feed_history import FeedHistory
from trustcast.alerts.measurement import Measurement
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


def watch(
    state: AlertState, now: Snapshot, past: Sequence[Snapshot], borrowed: bool
) -> dict[str, str]:
    """Bring the state's gaps up to date. Returns how each feed that was mended came to be."""
    horizon = min([now.day - STRETCHES[-1], *(7 * gap.week - 7 for gap in state.gaps.values())])
    learners = (now.start < now.day) & (now.end > horizon) & ~(now.left < horizon)
    if not learners.any():
        return {}
    record = FeedHistory.of(now, learners)
    usual = Baseline.of(record, past, borrowed)
    mended = {}
    for feed in FEEDS:
        gap = state.gaps.get(feed)
        how = _mended(feed, gap, record, usual) if gap else None
        if gap and not how:
            continue
        if how and how != "corrected":  # what was wrong may remain, and is not found again
            state.read_from[feed] = record.day - STRETCHES[0]
        if found := _find(feed, record, usual, state.read_from.get(feed, -np.inf)):
            state.gaps[feed] = replace(found, week=gap.week) if gap else found
        elif how:
            mended[feed] = how
            del state.gaps[feed]
    return mended


def _find(feed: str, now: FeedHistory, usual: Baseline, earliest: float) -> Gap | None:
    """The surest of what is wrong in the latest stretches."""
    wrong = [
        (reading, check_id, since)
        for check_id, (check, stretches) in FEEDS[feed].items()
        for since in (now.day - days for days in stretches if now.day - days >= earliest)
        if (reading := check(now, usual, since, since)) and reading.wrong
    ]
    if not wrong:
        return None
    reading, check_id, since = max(wrong, key=lambda each: each[0].sureness)
    return Gap(
        check_id,
        since,
        found=now.day,
        week=now.week_of(reading.began),
        stake=float(reading.stake),
        symptom=reading.symptom,
        observed=float(reading.observed),
        expected=float(reading.expected),
        assessments=reading.assessments,
    )


def _mended(feed: str, gap: Gap, now: FeedHistory, usual: Baseline) -> str | None:
    """Both ways go by how the learners stood before the gap, so getting used to it is neither."""
    check = FEEDS[feed][gap.check].measure
    whole = check(now, usual, gap.since, gap.since)
    if feed == "activity":  # a learner is seen again, whether by a backfill or by a new visit
        return "resumed" if whole and whole.fine else None
    if whole is None or whole.fine:  # None: the marks were taken back, or the due date moved
        return "corrected"
    for first in (now.day - days for days in STRETCHES if now.day - days >= gap.found):
        new = check(now, usual, gap.since, first)
        if new and new.surely_fine and new.stake >= gap.stake / 2:
            return "new_data"
    return None
