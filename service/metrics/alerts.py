"""The metrics of acknowledged and muted alerts. There are series only while such an alert fires."""

from collections.abc import Iterator
from datetime import datetime

from service.metrics.series import Sample
from trustcast.store.alerting import acknowledgements
from trustcast.store.database import Connection

HELP = {
    "alert_acknowledged": "1 for a firing alert that is acknowledged, with its comment, masked.",
    "alert_muted": "1 while a firing alert is muted, through the day `until`; 0 once that is over.",
}


def samples(db: Connection, now: datetime) -> Iterator[Sample]:
    for notice, answer in acknowledgements.still_firing(db, acknowledgements.stored(db)):
        labels = {name: value for name, value in notice.id._asdict().items() if value}
        if not answer.withdrawn:
            yield "alert_acknowledged", labels | {"comment": answer.public_comment}, 1
        if answer.last_muted_day:
            until = answer.last_muted_day.isoformat()
            yield "alert_muted", labels | {"until": until}, answer.is_muted(now)
