"""Decides whether a year's alerts need an e-mail, and puts it in the outbox."""

from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from jobs.notifications import alert_mail
from trustcast.alerts import firing, newsworthy
from trustcast.course.options import CourseOptions
from trustcast.events.batch import YearId
from trustcast.results import Alert
from trustcast.store import outbox
from trustcast.store.runs import results
from trustcast.store.schema import of_year
from trustcast.store.tables import alerts


@dataclass(frozen=True)
class MailConfig:
    """What an alert e-mail needs beside its course's settings."""

    url: str = "http://127.0.0.1:8000"
    templates: Path | None = None


def news(db: sa.Connection, name: YearId) -> list[Alert]:
    """How the present state differs from the one last told, which it then becomes."""
    untold = sa.update(alerts).where(of_year(alerts, name), ~alerts.c.told).values(told=True)
    fresh = db.execute(untold).rowcount
    changes = results.alerts(db, name)
    told = changes[: len(changes) - fresh]
    was_firing = {(alert.kind, alert.scope) for alert in firing(told)}
    last = {(alert.kind, alert.scope): alert for alert in changes}
    return [
        alert for key, alert in last.items() if (alert.state == "firing") != (key in was_firing)
    ]


def tell(
    db: sa.Connection, name: YearId, week: int, options: CourseOptions, post: MailConfig | None
) -> None:
    """One e-mail for all that has changed, however many weeks were caught up."""
    changes = news(db, name)
    if newsworthy(changes) and post and options.recipients:
        mail = alert_mail.compose(name, week, changes, options, post.url, post.templates)
        outbox.add(db, options.recipients, mail)
