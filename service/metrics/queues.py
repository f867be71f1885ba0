"""The metrics of the events that come in, and of the mail that goes out."""

from collections.abc import Iterator
from datetime import datetime

from service.metrics.series import Sample
from trustcast.store import outbox, overview
from trustcast.store.database import Connection

HELP = {
    "events_total": "Events offered to the store, by result.",
    "consumer_lag": "Messages on the topic that are not yet stored.",
    "offsets_lost_total": "Messages that the broker deleted before they were stored.",
    "quarantine_events": "Refused events in the quarantine.",
    "waiting_events": "Events whose course is not known.",
    "waiting_age_seconds": "How long the oldest event with an unknown course has waited.",
    "outbox_pending": "E-mails not yet sent.",
    "outbox_age_seconds": "How long the oldest unsent e-mail has waited.",
    "outbox_rejected": "E-mails that the mail server refused for good.",
    "outbox_rejected_recently": "E-mails that were refused for good in the last day.",
}


def samples(db: Connection, now: datetime) -> Iterator[Sample]:
    queues, rejected = overview.queues(db), outbox.rejected(db)
    for result, total in queues.events.items():
        yield "events_total", {"result": result}, total
    for row in queues.offsets:
        labels = {"topic": row.topic, "partition": str(row.partition)}
        yield "consumer_lag", labels, row.lag
        yield "offsets_lost_total", labels, row.lost
    yield "quarantine_events", {}, queues.quarantined
    yield "waiting_events", {}, queues.waiting
    yield "waiting_age_seconds", {}, _age(queues.oldest_waiting or now, now)
    yield "outbox_pending", {}, queues.unsent
    yield "outbox_age_seconds", {}, _age(queues.oldest_unsent or now, now)
    yield "outbox_rejected", {}, len(rejected)
    yield "outbox_rejected_recently", {}, sum((now - m.rejected_at).days < 1 for m in rejected)


def _age(since: datetime, now: datetime) -> float:
    return max((now - since).total_seconds(), 0)
