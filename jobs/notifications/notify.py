"""Decides which of a year's alerts are news, and leaves them for the run's digest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from jobs.notifications.options import CHANNEL, Subscription
from trustcast import clock
from trustcast.alerts import firing, newsworthy
from trustcast.alerts.wording import worded
from trustcast.course.options import CourseOptions
from trustcast.events.batch import YearId
from trustcast.programs.options import ProgramOptions
from trustcast.results import Alert
from trustcast.results.notices import AlertId, CourseNotice
from trustcast.store.alerting import acknowledgements, pending
from trustcast.store.database import Connection
from trustcast.store.runs import models, notified, results
from trustcast.store.runs.notified import AlertKey


@dataclass(frozen=True)
class MailConfig:
    """What a message needs beside its course's settings. It holds no channel's URL."""

    url: str = "http://127.0.0.1:8000"
    templates: Path | None = None
    by_email: bool = True  # False if Alertmanager sends the alerts' e-mails
    channels: Mapping[str, Subscription] = field(default_factory=dict)
    weekly: bool = False  # whether tutors get their weekly e-mail
    language: str = "en"  # for one that is about no course

    def of_course(self, course: str, options: CourseOptions) -> dict[str, str]:
        """Each recipient's language."""
        return self._languages(options, [n for n, x in self.channels.items() if x.has(course)])

    def of_program(self, program: str, options: ProgramOptions) -> dict[str, str]:
        following = [name for name, each in self.channels.items() if each.has_program(program)]
        return self._languages(options, following)

    def _languages(
        self, options: CourseOptions | ProgramOptions, channels: Sequence[str]
    ) -> dict[str, str]:
        people: dict[str, str] = dict.fromkeys(
            options.recipients if self.by_email else (), options.language
        )
        return people | {
            CHANNEL + name: self.channels[name].language or options.language for name in channels
        }


def notify(
    db: Connection, name: YearId, week: int, options: CourseOptions, mail: MailConfig
) -> None:
    """Give notice of all that has changed since the last, however many weeks were published."""
    history = results.alerts(db, name)
    run = results.last_run(db, name)
    worded_now = run.firing if run else ()  # after a catch-up, not as in the week that each began
    history += models.watched_alerts(db, name, run.week if run else 0)
    last = {AlertKey(alert.kind, alert.scope): alert for alert in (*history, *worded_now)}
    now = [AlertKey(alert.kind, alert.scope) for alert in firing(history)]
    before = notified.update(db, name, now)
    muted = _end_acknowledgements(db, name, week, history, [last[key] for key in now])
    # The end of a muted alert is no news, and a new one in its place is.
    before = [key for key in before if key not in muted]
    changes = [alert for key, alert in last.items() if (key in now) != (key in before)]
    vanished = [key for key in before if key not in last]  # its weeks were run again
    changes += [worded(Alert(week, *x, "resolved", "", {"reason": "run_again"})) for x in vanished]
    if newsworthy(changes):
        notices = [CourseNotice(name, week, alert) for alert in changes]
        pending.add(db, notices, mail.of_course(name.course, options))


def _end_acknowledgements(
    db: Connection, name: YearId, week: int, history: Sequence[Alert], now: Sequence[Alert]
) -> set[AlertKey]:
    """Delete those whose alert has ended, even if another has begun. Returns the muted ones."""
    answered, muted = acknowledgements.stored(db, name), set()
    runs = models.by_week(db, name).values() if answered else ()
    changes = [*history, *(x for week_ in runs for run in week_.values() for x in run.alerts)]
    resolved = [(AlertId.of_course(name, x), x.week) for x in changes if x.state == "resolved"]
    fires = {AlertId.of_course(name, alert) for alert in now}
    for key, each in answered.items():
        if key in fires and not any(k == key and at > each.week_number for k, at in resolved):
            acknowledgements.mark_seen(db, key, week)
            continue
        acknowledgements.delete(db, key)
        if each.is_muted(clock.now()):
            scopes = (key.scope, f"{key.scope} ({key.model})")  # served, or watched
            muted |= {AlertKey._make((key.kind, scope)) for scope in scopes}
    return muted
