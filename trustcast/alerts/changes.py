"""What a list of changes of alerts amounts to."""

from collections.abc import Iterable

from trustcast.alerts.wording import worded
from trustcast.results import Alert


def firing(changes: Iterable[Alert]) -> list[Alert]:
    """The alerts that are still firing after these changes, given oldest first."""
    last = {(alert.kind, alert.scope): alert for alert in changes}
    return [alert for alert in last.values() if alert.state == "firing"]


def newsworthy(changes: Iterable[Alert]) -> bool:
    """Whether they need an e-mail. A drop already told that reaches one more class does not."""
    return any(not alert.facts.get("follows") for alert in changes)


def ended_with_year(changes: Iterable[Alert], week: int) -> list[Alert]:
    """The changes that end the alerts that still fire when a year closes after `week`."""
    return [
        worded(Alert(week, alert.kind, alert.scope, "resolved", "", {"reason": "year_ended"}))
        for alert in firing(changes)
    ]
