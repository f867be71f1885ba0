"""The calls a week that were set for courses and for tutors."""

import sqlalchemy as sa

from trustcast import limits
from trustcast.calls.capacity import Capacities
from trustcast.errors import InputError
from trustcast.store.database import put
from trustcast.store.tables import course_capacities, tutor_capacities


def read(db: sa.Connection) -> Capacities:
    tables = (course_capacities, tutor_capacities)
    courses, tutors = ({x[0]: x.calls for x in db.execute(sa.select(table))} for table in tables)
    return Capacities(courses, tutors)


def set_for_course(db: sa.Connection, course: str, calls: int | None) -> None:
    """None brings the default back."""
    _set(db, course_capacities, {"course": course}, calls)


def set_for_tutor(db: sa.Connection, email: str, calls: int | None) -> None:
    _set(db, tutor_capacities, {"email": email}, calls)


def _set(db: sa.Connection, table: sa.Table, key: dict[str, str], calls: int | None) -> None:
    if calls is None:
        db.execute(sa.delete(table).filter_by(**key))
        return
    if not 0 <= calls <= limits.CALLS:
        raise InputError(f"The calls a week must be from 0 to {limits.CALLS:,}.")
    put(db, table, [{**key, "calls": calls}])
