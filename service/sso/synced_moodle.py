"""What the sync knows of a launch. Moodle's context and subject are its course and user ids."""

import re

from trustcast.events.batch import YearId
from trustcast.store.database import Connection
from trustcast.store.moodle import courses, members

_ID = re.compile(r"[1-9][0-9]{0,17}")


def year(db: Connection, context_id: str) -> YearId | None:
    return courses.year_of(db, int(context_id)) if _ID.fullmatch(context_id) else None


def learner(db: Connection, subject: str) -> str | None:
    return members.learner_of(db, int(subject)) if _ID.fullmatch(subject) else None


def teachers_address(db: Connection, name: YearId, subject: str) -> str | None:
    state = courses.state_of(db, name)
    teachers = state.teachers if state else []
    return next((x.email for x in teachers if x.user_id and str(x.user_id) == subject), None)


def is_assistant(db: Connection, name: YearId, email: str | None) -> bool:
    """Moodle calls a non-editing teacher an instructor too, though they may teach one group."""
    state = courses.state_of(db, name)
    if state is None or not state.has_groups:
        return False
    return not any(each.editing and each.email == email for each in state.teachers)
