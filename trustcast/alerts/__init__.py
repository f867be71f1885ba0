"""Alerts: a class whose trust has dropped, or a feed whose data look wrong."""

from trustcast.alerts.absent import absent_feeds
from trustcast.alerts.changes import (
    doubtful_weeks,
    ended_with_year,
    firing,
    newsworthy,
    unresolved_gaps,
)
from trustcast.alerts.gaps import FEEDS
from trustcast.alerts.weekly import review

__all__ = [
    "FEEDS",
    "absent_feeds",
    "doubtful_weeks",
    "ended_with_year",
    "firing",
    "newsworthy",
    "review",
    "unresolved_gaps",
]
