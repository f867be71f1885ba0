"""Decides who needs an e-mail on a program's alert, and puts it in the outbox."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from jobs.notifications import alert_mail
from jobs.notifications.notify import MailConfig
from trustcast.alerts.wording import sentences
from trustcast.arrays import Flags
from trustcast.programs import wording
from trustcast.programs.course_tallies import calendar_week
from trustcast.programs.pooling import Pooled
from trustcast.results.programs import ProgramDrop
from trustcast.state.in_memory import OptionsFor
from trustcast.store import outbox
from trustcast.store.database import Connection
from trustcast.store.programs import inputs, results


class Notifier:
    """A drop is news to someone if it stands without the courses that they have heard about."""

    def __init__(
        self, db: Connection, pooled: Pooled, options: OptionsFor, mail: MailConfig | None
    ) -> None:
        self._db, self._pooled, self._options, self._mail = db, pooled, options, mail
        stored = results.notices(db)
        self._told = {name: stored[name] for name in pooled.programs}

    def notify(self) -> set[str]:
        """Returns the programs whose alerts have said more than their courses' own."""
        pooled, before = self._pooled, results.states(self._db)
        announced = set()
        for name, result in pooled.programs.items():
            if not result.firing:
                self._resolve(name, before[name].result.firing if name in before else None)
        # The smallest first: it says best where the fault is.
        for name in sorted(pooled.programs, key=lambda name: pooled.membership(name).sum()):
            if (drop := pooled.programs[name].firing) and not self._inherited(name, drop):
                self._fire(name, drop)
                already = name in before and before[name].announced
                if already or pooled.stands_without(name, pooled.reported()):
                    announced.add(name)
        results.set_notices(self._db, self._told)
        return announced

    def _fire(self, name: str, drop: ProgramDrop) -> None:
        recipients = self._pooled.timeline.programs[name].recipients if self._mail else ()
        untold = [each for each in dict.fromkeys(recipients) if each not in self._told[name]]
        new = [each for each in untold if self._pooled.stands_without(name, self._heard_of(each))]
        self._send(name, new, drop)
        self._told[name].update(new)

    def _resolve(self, name: str, stored: ProgramDrop | None) -> None:
        drops = self._pooled.programs[name].drops
        ended = (x for x in reversed(drops) if stored and x.until and x.until >= stored.since)
        drop = next(ended, None)
        if drop is None or drop.outcome == "recovered":
            recipients = self._pooled.timeline.programs[name].recipients
            self._send(name, sorted(self._told[name].intersection(recipients)), drop)
        self._told[name] = set()

    def _heard_of(self, recipient: str) -> Flags:
        """The courses whose fault has reached a recipient, by their own alerts or a program's."""
        heard = np.array([recipient in each for each in self._course_recipients], bool)
        heard &= self._pooled.reported()
        for name, told in self._told.items():
            if recipient in told:
                heard |= self._pooled.membership(name)
        return heard

    @cached_property
    def _course_recipients(self) -> list[tuple[str, ...]]:
        return [self._options(x.name.course).recipients for x in self._pooled.timeline.courses]

    def _inherited(self, name: str, drop: ProgramDrop) -> bool:
        """Whether it began in weeks that were published before the store had programs."""
        timeline, inherited = self._pooled.timeline, inputs.inherited_weeks(self._db)
        weeks = timeline.course_weeks(calendar_week(drop.since.toordinal()))
        old = weeks <= [inherited.get(course.name, 0) for course in timeline.courses]
        return bool(old[self._pooled.membership(name)].all())

    def _send(self, name: str, recipients: Collection[str], drop: ProgramDrop | None) -> None:
        if not self._mail or not recipients:
            return
        language = self._pooled.timeline.programs[name].language
        texts, result = sentences(language), self._pooled.programs[name]
        about = {"kind": "trust_drop", "scope": drop.classes[0] if drop else "overall", "facts": {}}
        alerts = [wording.words(drop, language)._asdict() | about | {"model": "", "watched": False}]
        context = {
            "course": texts["program"]["name"],
            "year": name,
            "week": wording.day(result.week or result.judged_week, language),
            "link": f"{self._mail.url.rstrip('/')}/",
            "firing": alerts if drop and drop.firing else [],
            "resolved": [] if drop and drop.firing else alerts,
            "say": texts["mail"] | texts["program"]["mail"],
        }
        mail = alert_mail.rendered(context, language, self._mail.templates)
        outbox.add(self._db, list(recipients), mail)
