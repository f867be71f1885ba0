"""What a year's alert changes, given oldest first, amount to."""

from collections.abc import Iterable

from trustcast.alerts.wording import worded
from trustcast.results import Alert


def firing(changes: Iterable[Alert]) -> list[Alert]:
    """The alerts that still fire, as worded when they began. A run's `firing` words them anew."""
    last = {(alert.kind, alert.scope): alert for alert in changes}
    return [alert for alert in last.values() if alert.state == "firing"]


def newsworthy(changes: Iterable[Alert]) -> bool:
    """Whether they need an e-mail. A drop already mailed that reaches one more class does not."""
    return any(not alert.facts.get("follows") for alert in changes)


def ended_with_year(changes: Iterable[Alert], week: int) -> list[Alert]:
    """The changes that end the alerts that still fire when a year closes after `week`."""
    return [
        worded(Alert(week, alert.kind, alert.scope, "resolved", "", {"reason": "year_ended"}))
        for alert in firing(changes)
    ]


def unresolved_gaps(changes: Iterable[Alert]) -> list[Alert]:
    """The data gaps that still fire, or that ended only because the year did."""
    return firing(each for each in changes if each.is_feed_gap and not each.ended_with_year)


def doubtful_weeks(changes: Iterable[Alert], last_week: int, kind: str = "data_gap") -> set[int]:
    """The weeks from the start of each alert of a kind until it was resolved."""
    weeks: set[int] = set()
    since: dict[str, int] = {}
    for alert in changes:
        counts = alert.is_feed_gap if kind == "data_gap" else alert.kind == kind
        if not counts or alert.ended_with_year:
            continue
        if alert.state == "firing":
            since[alert.scope] = alert.since_week
        else:
            weeks.update(range(since.pop(alert.scope, alert.week), alert.week))
    return weeks.union(range(min(since.values(), default=last_week + 1), last_week + 1))
