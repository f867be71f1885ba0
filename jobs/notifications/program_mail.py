"""Decides who must be told of a program's alert, and leaves that for the run's digest."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from jobs.notifications.notify import MailConfig
from trustcast import clock
from trustcast.arrays import Flags
from trustcast.programs.course_tallies import calendar_week
from trustcast.programs.pooling import Pooled
from trustcast.results.notices import ProgramNotice
from trustcast.results.programs import ProgramDrop
from trustcast.state.in_memory import OptionsFor
from trustcast.store.alerting import acknowledgements, pending
from trustcast.store.database import Connection
from trustcast.store.programs import inputs, results


class Notifier:
    """A drop is news to someone if it stands without the courses that they have heard about."""

    def __init__(
        self, db: Connection, pooled: Pooled, options: OptionsFor, mail: MailConfig
    ) -> None:
        self._db, self._pooled, self._options, self._mail = db, pooled, options, mail
        stored = results.notices(db)
        self._told = {name: stored[name] for name in pooled.programs}

    def notify(self) -> set[str]:
        """Returns the programs whose alerts have said more than their courses' own."""
        pooled, before = self._pooled, results.states(self._db)
        announced, muted = set(), self._end_acknowledgements()
        for name, result in pooled.programs.items():
            if not result.firing:
                self._resolve(name, before[name].result.firing if name in before else None)
        # The smallest first: it says best where the fault is.
        for name in sorted(pooled.programs, key=lambda name: pooled.membership(name).sum()):
            if (drop := pooled.programs[name].firing) and not self._inherited(name, drop):
                if name not in muted:
                    self._fire(name, drop)
                already = name in before and before[name].announced
                if already or pooled.stands_without(name, pooled.reported()):
                    announced.add(name)
        results.set_notices(self._db, self._told)
        return announced

    def _end_acknowledgements(self) -> set[str]:
        """Delete those whose drop has ended, even if another has begun. Returns who stays muted."""
        muted = set()
        for key, each in acknowledgements.stored(self._db).items():
            if not (name := key.program):
                continue
            result, is_muted = self._pooled.programs.get(name), each.is_muted(clock.now())
            ends = [x.until.toordinal() for x in result.drops if x.until] if result else []
            if result and result.firing and max(ends, default=0) <= each.week_number:
                acknowledgements.mark_seen(self._db, key, self._notice(name, None).week_number)
                muted |= {name} if is_muted else set()
            else:
                acknowledgements.delete(self._db, key)
                if is_muted:  # its end is no news, and a new drop in its place is
                    self._told[name] = set()
        return muted

    def _fire(self, name: str, drop: ProgramDrop) -> None:
        untold = [each for each in self._languages(name) if each not in self._told[name]]
        new = [each for each in untold if self._pooled.stands_without(name, self._heard_of(each))]
        self._send(name, new, drop)
        self._told[name].update(new)

    def _resolve(self, name: str, stored: ProgramDrop | None) -> None:
        drops = self._pooled.programs[name].drops
        ended = (x for x in reversed(drops) if stored and x.until and x.until >= stored.since)
        drop = next(ended, None)
        if drop is None or drop.outcome == "recovered":
            self._send(name, self._told[name], drop)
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
    def _course_recipients(self) -> list[Collection[str]]:
        courses = (each.name.course for each in self._pooled.timeline.courses)
        return [self._mail.of_course(course, self._options(course)) for course in courses]

    def _inherited(self, name: str, drop: ProgramDrop) -> bool:
        """Whether it began in weeks that were published before the store had programs."""
        timeline, inherited = self._pooled.timeline, inputs.inherited_weeks(self._db)
        weeks = timeline.course_weeks(calendar_week(drop.since.toordinal()))
        old = weeks <= [inherited.get(course.name, 0) for course in timeline.courses]
        return bool(old[self._pooled.membership(name)].all())

    def _send(self, name: str, recipients: Collection[str], drop: ProgramDrop | None) -> None:
        languages = {to: each for to, each in self._languages(name).items() if to in recipients}
        pending.add(self._db, [self._notice(name, drop)], languages)

    def _notice(self, name: str, drop: ProgramDrop | None) -> ProgramNotice:
        result = self._pooled.programs[name]
        return ProgramNotice(name, result.week or result.judged_week, drop)

    def _languages(self, name: str) -> dict[str, str]:
        return self._mail.of_program(name, self._pooled.timeline.programs[name])
