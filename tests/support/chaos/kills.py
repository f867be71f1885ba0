"""Kills that are aimed: a process sends itself SIGKILL at a chosen write of a chosen activity."""

import os
import re
import signal
import sys
from collections import Counter
from functools import cache
from multiprocessing.sharedctypes import RawArray
from pathlib import Path

import sqlalchemy as sa

ROOT = f"{Path(__file__).parents[3]}/"
# A write belongs to the first activity that matches a `file:function` of its call stack.
ACTIVITIES = {
    "migration": r"trustcast/store/migrations/",
    "restore": r"trustcast/store/restore/",
    "erasure": r"trustcast/store/privacy/erasure",
    "store": r"consumers/kafka/consumer.py:_store",
    "sync": r"jobs/sync/(gradebooks|activity)",
    "post": r"trustcast/store/events/writer",
    "revision": r"jobs/weekly/(revision|year_run.py:_revise)",
    "weekly run": r"jobs/weekly/year_run",
    "calls": r"jobs/calls/",
    "programs": r"jobs/weekly/programs",
    "facts": r"jobs/facts|jobs/weekly/summary",
    "mail": r"jobs/notifications/",
}
_NAMES = list(ACTIVITIES)
_WRITE = re.compile(r"\s*(INSERT|UPDATE|DELETE|CREATE|ALTER|DROP)\b", re.IGNORECASE)
_SCHEMA_CHANGE = re.compile(r"\s*(CREATE|ALTER|DROP|UPDATE alembic_version)\b", re.IGNORECASE)


class Kills:
    """Shared by every process of a deployment. It holds no lock that a killed one could keep.

    A transaction has three points: before its first write, before its commit and after it. In a
    migration, which is one transaction, so is every change of the schema.
    """

    def __init__(self, folder):
        self._folder = folder
        folder.mkdir()
        self._passed, self._target, self._serial = (RawArray("q", len(_NAMES)) for _ in range(3))

    def passed(self, activity):
        """How many of its points have been passed so far."""
        return self._passed[_NAMES.index(activity)]

    def aim(self, activity, points):
        """Kill the process that passes this many more points."""
        index = _NAMES.index(activity)
        self._serial[index] = self.landed()[activity]
        self._target[index] = self._passed[index] + points

    def is_aimed(self, activity):
        index = _NAMES.index(activity)
        return self._target[index] > 0 and self._serial[index] == self.landed()[activity]

    def disarm(self, activity):
        self._target[_NAMES.index(activity)] = 0

    def landed(self):
        return Counter(file.stem for file in self._folder.iterdir())

    def places(self):
        return Counter((file.stem, file.read_text()) for file in self._folder.iterdir())

    def install(self):
        """In a process of the product."""

        @sa.event.listens_for(sa.Engine, "before_cursor_execute")
        def writing(db, _cursor, statement, *_):
            if _WRITE.match(statement):
                if not db.info.get("wrote"):
                    self._pass("before a write")
                elif _SCHEMA_CHANGE.match(statement):
                    self._pass("before a change of the schema", only="migration")
                db.info["wrote"] = True

        @sa.event.listens_for(sa.Engine, "commit")
        def committing(db):
            if db.info.get("wrote"):
                db.info["committed"] = True
                self._pass("before a commit")

        @sa.event.listens_for(sa.Pool, "checkin")
        def finished(_connection, record):
            record.info.pop("wrote", None)
            if record.info.pop("committed", None):
                self._pass("after a commit")

    def _pass(self, moment, only=None):
        index, place = _doing()
        if index == len(_NAMES) or only not in (None, _NAMES[index]):
            return
        self._passed[index] += 1
        if 0 < self._target[index] <= self._passed[index]:
            record = self._folder / f"{_NAMES[index]}.{self._serial[index]}"
            try:
                with record.open("x") as file:
                    file.write(f"{moment} in {place}")
            except FileExistsError:  # another process has taken this kill
                return
            os.kill(os.getpid(), signal.SIGKILL)


def _doing():
    """The activity of this thread, and the innermost function that shows it."""
    frame, found = sys._getframe(), []
    while frame:
        found.append(_activity_of(frame.f_code))
        frame = frame.f_back
    return min(found, key=lambda each: each[0])


@cache
def _activity_of(code):
    place = f"{code.co_filename.removeprefix(ROOT)}:{code.co_name}"
    matching = (i for i, pattern in enumerate(ACTIVITIES.values()) if re.match(pattern, place))
    return next(matching, len(_NAMES)), place
