"""Decides whether a year's alerts need an e-mail, and puts it in the outbox."""

from dataclasses import dataclass
from pathlib import Path

from jobs.notifications import alert_mail
from trustcast.alerts import firing, newsworthy
from trustcast.alerts.wording import worded
from trustcast.course.options import CourseOptions
from trustcast.events.batch import YearId
from trustcast.results import Alert
from trustcast.store import outbox
from trustcast.store.database import Connection
from trustcast.store.runs import models, notified, results
from trustcast.store.runs.notified import AlertKey


@dataclass(frozen=True)
class MailConfig:
    """What an alert e-mail needs beside its course's settings."""

    url: str = "http://127.0.0.1:8000"
    templates: Path | None = None


def notify(
    db: Connection, name: YearId, week: int, options: CourseOptions, mail: MailConfig | None
) -> None:
    """One e-mail for all that has changed since the last, however many weeks were published."""
    changes = _unnotified(db, name, week)
    if newsworthy(changes) and mail and options.recipients:
        composed = alert_mail.compose(name, week, changes, options, mail.url, mail.templates)
        outbox.add(db, options.recipients, composed)


def _unnotified(db: Connection, name: YearId, week: int) -> list[Alert]:
    """The alerts that have started or stopped. They count as notified from here on."""
    history = results.alerts(db, name)
    run = results.last_run(db, name)
    worded_now = run.firing if run else ()  # after a catch-up, not as in the week that each began
    history += models.watched_alerts(db, name, run.week if run else 0)
    last = {AlertKey(alert.kind, alert.scope): alert for alert in (*history, *worded_now)}
    now = [AlertKey(alert.kind, alert.scope) for alert in firing(history)]
    before = notified.update(db, name, now)
    changed = [alert for key, alert in last.items() if (key in now) != (key in before)]
    vanished = [key for key in before if key not in last]  # its weeks were run again
    return changed + [
        worded(Alert(week, *key, "resolved", "", {"reason": "run_again"})) for key in vanished
    ]
