"""Gives Moodle's teachers their groups of each year, and takes back what Moodle has."""

from collections import defaultdict
from contextlib import suppress
from datetime import datetime

from jobs.sync.result import ACTOR
from trustcast.errors import InputError
from trustcast.store.access_log.recorder import Recorder
from trustcast.store.auth import users
from trustcast.store.auth.sources import replace_grants
from trustcast.store.auth.users import Grant
from trustcast.store.database import Store, lock
from trustcast.store.moodle import courses

SOURCE = "sync"
_EVERY_GROUP = ""


def refresh(store: Store, now: datetime) -> None:
    """A teacher with no valid address could not sign in, and gets nothing."""
    wanted, names = defaultdict[str, list[Grant]](list), {}
    log = Recorder(store, ACTOR)
    with store.write() as db:
        lock(db, "teachers")
        for year, staff in courses.staff(db, now).items():
            for teacher in staff.teachers:
                everyone = teacher.editing or not staff.has_groups
                groups = [_EVERY_GROUP] if everyone else filter(None, teacher.groups)
                with suppress(InputError):
                    email = users.address(teacher.email)
                    wanted[email] += [Grant(*year, group) for group in groups]
                    names[email] = teacher.name
        changes = replace_grants(db, SOURCE, wanted, names=names)
        log.grant_changes(db, changes.given, changes.taken)
