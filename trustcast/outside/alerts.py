"""The alerts about an outside model: its trust has dropped, or its predictions are missing."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from trustcast.alerts.wording import worded
from trustcast.arrays import Flags
from trustcast.outside.received import Received
from trustcast.results import Alert, Facts
from trustcast.results.models import ALERT_SCOPES, Agreement
from trustcast.suppression import too_few

MISSED_SHARE = 0.05  # of the learners; a gap resolves at half of it
MISSED_LEAST = 2
_RESOLVED = {"trust_drop": "model_recovered", "data_gap": "predictions_resumed"}
Changes = tuple[tuple[Alert, ...], tuple[Alert, ...]]  # those that started or stopped, and all


def of_model(
    about: Facts,
    week: int,
    received: Received,
    awaited: Flags,
    agreement: Agreement,
    was_firing: Sequence[Alert],
) -> Changes:
    """`awaited` leaves out learners who are so new that the model may not have known of them."""
    gap = _gap(received, awaited, any(alert.kind == "data_gap" for alert in was_firing))
    current = []
    if gap:
        current.append(Alert(week, "data_gap", ALERT_SCOPES["data_gap"], "firing", "", gap | about))
    if agreement.dropped:
        facts = _drop(agreement) | about
        current.append(Alert(week, "trust_drop", ALERT_SCOPES["trust_drop"], "firing", "", facts))
    return transition(week, was_firing, current, lambda alert: _RESOLVED[alert.kind])


def transition(
    week: int, was_firing: Sequence[Alert], current: Sequence[Alert], ending: Callable[[Alert], str]
) -> Changes:
    """One that goes on keeps its week. `ending` gives the reason for which one has stopped."""
    before = {alert.kind: alert for alert in was_firing}
    firing = [
        worded(replace(alert, week=before[alert.kind].week if alert.kind in before else week))
        for alert in current
    ]
    changes = [alert for alert in firing if alert.kind not in before]
    for alert in was_firing:
        if all(each.kind != alert.kind for each in current):
            facts: Facts = {"reason": ending(alert), "model": alert.facts["model"]}
            changes.append(worded(replace(alert, week=week, state="resolved", facts=facts)))
    return tuple(changes), tuple(firing)


def _gap(received: Received, awaited: Flags, firing: bool) -> Facts | None:
    covered = int(received.covered.sum())
    missed = int((awaited & ~received.covered).sum())
    if received.wrong_classes:
        sent, own = list(received.wrong_classes), list(received.classes)
        return {"reason": "wrong_classes", "sent_classes": sent, "course_classes": own}
    if not covered and len(awaited):
        return {"reason": "no_predictions" if received.silent else "unknown_learners"}
    if received.repeated:
        return {"reason": "predictions_repeated"}
    if missed < max(MISSED_SHARE * (missed + covered) / (2 if firing else 1), MISSED_LEAST):
        return None
    if too_few(min(missed, covered)):
        return {"reason": "some_missed"}
    return {"reason": "learners_missed", "observed": missed / (missed + covered)}


def _drop(agreement: Agreement) -> Facts:
    if agreement.observed is None:
        return {"reason": "model_unchecked"}
    if agreement.expected is None or agreement.bound is None:
        return {"reason": "model_chance"}
    return {
        "reason": "model_drop" if agreement.observed < agreement.bound else "model_recovering",
        "observed": max(agreement.observed, 0),
        "expected": agreement.expected,
        "bound": agreement.bound,
    }
