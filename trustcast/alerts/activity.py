"""Checks that the learners who came regularly are still seen.

Even at Christmas a third of them come in any week, and nearly all within three weeks.
"""

import numpy as np

from trustcast.alerts.baseline import Baseline
from trustcast.alerts.feed_history import FeedHistory
from trustcast.alerts.measurement import MIN_LEARNERS, Measurement, shortfall
from trustcast.limits import MIN_CELL_SIZE

LONG_DAYS = 21
WINDING_DOWN_DAYS = 14


def silence(now: FeedHistory, baseline: Baseline, since: float, first: float) -> Measurement | None:
    """Hardly anybody has been seen for a week."""
    return _measure("silence", now, baseline, since, first, usual_share=0.7, tolerance=0.9)


def absence(now: FeedHistory, baseline: Baseline, since: float, first: float) -> Measurement | None:
    """A large part of the learners has not been seen for three weeks."""
    if now.day - first < LONG_DAYS:
        return None
    return _measure("absence", now, baseline, since, first, usual_share=0.95, tolerance=0.3)


def _measure(
    symptom: str, now: FeedHistory, baseline: Baseline, since: float, first: float,
    usual_share: float, tolerance: float,
) -> Measurement | None:  # fmt: skip
    never = not now.days_seen(0, since).any()
    period = max(year.period for year in [now, *(baseline.own_years if never else ())])
    if first < 0 or now.day - first <= period:  # the next total may yet come
        return None
    observed, learners = _seen(now, since, first, now.day, everyone=never)
    if learners < MIN_LEARNERS:
        return None

    def against(expected: float) -> Measurement:
        departure, standard_error = shortfall(observed, expected, learners)
        return Measurement(
            symptom, observed, expected, departure, tolerance, standard_error, learners, first
        )

    if (measurement := against(usual_share)).fine:
        return measurement
    # A lull that came at the same point of a past year is a holiday that nobody declared.
    past_shares = [
        _seen(year, since + shift, first + shift, now.day + shift, everyone=never)
        for year in baseline.own_years
        for shift in (-7, 0, 7)
        if first + shift >= 0
    ]
    known = [share for share, among in past_shares if among >= MIN_CELL_SIZE]
    expected = min([usual_share, *known])
    return None if expected < 0.1 or (never and not known) else against(expected)


def _seen(
    year: FeedHistory, since: float, first: float, last: float, everyone: bool
) -> tuple[float, int]:
    """The share of regulars seen from `first` up to `last`, and how many regulars there are."""
    regular = (year.start <= since) & (year.end - WINDING_DOWN_DAYS > since + 7)
    regular &= ~(year.left < last)
    if not everyone:
        regular &= year.days_seen(since - 28, since) >= 3
        regular &= year.days_seen(since - 14, since) > 0
    seen = year.days_seen(first, last)[regular] > 0
    return float(seen.sum() / max(len(seen), 1)), int(np.size(seen))
