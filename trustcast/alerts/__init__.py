"""Alerts: a class whose trust has dropped, or a feed whose data look wrong."""

from trustcast.alerts.changes import ended_with_year, firing, newsworthy
from trustcast.alerts.gaps import FEEDS
from trustcast.alerts.weekly import review

__all__ = ["FEEDS", "ended_with_year", "firing", "newsworthy", "review"]
