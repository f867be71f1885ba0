"""Managers' answers to alerts: acknowledged, or muted until a date, with a comment."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, fields, replace
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from trustcast import clock
from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.results.notices import Acknowledgement, AlertId, Notice
from trustcast.store import tables
from trustcast.store.alerting import firing
from trustcast.store.database import lock, put
from trustcast.store.events import year_versions
from trustcast.store.prepared import prepared
from trustcast.store.schema import of_year

LONGEST_COMMENT = 300
LONGEST_MUTE = timedelta(days=365)
_TABLE = tables.acknowledgements
_VALUES = [each.name for each in fields(Acknowledgement)]


class Comment(NamedTuple):
    text: str
    public: str


class AnsweredAlert(NamedTuple):
    notice: Notice
    acknowledgement: Acknowledgement


def stored(db: sa.Connection, name: YearId | None = None) -> dict[AlertId, Acknowledgement]:
    """Of one year or of everything, with those that are withdrawn."""
    keys = len(AlertId._fields)
    return {AlertId(*row[:keys]): Acknowledgement(*row[keys:]) for row in _rows(db, name)}


@prepared
def _rows(name: YearId | None) -> sa.Executable:
    query = sa.select(*_TABLE.c[*AlertId._fields, *_VALUES])
    return query.where(of_year(_TABLE, name)) if name else query


def standing(db: sa.Connection, name: YearId | None = None) -> dict[AlertId, Acknowledgement]:
    return {key: each for key, each in stored(db, name).items() if not each.withdrawn}


def still_firing(
    db: sa.Connection, among: Mapping[AlertId, Acknowledgement]
) -> list[AnsweredAlert]:
    notices = firing.everywhere(db, {key.course for key in among}) if among else []
    return [AnsweredAlert(each, among[each.id]) for each in notices if each.id in among]


def one_line(typed: str) -> str:
    comment = " ".join(typed.split())
    if len(comment) > LONGEST_COMMENT:
        raise InputError(f"A comment can have at most {LONGEST_COMMENT} characters.")
    return comment


def mute_end(last_day: date) -> datetime:
    """A mute lasts through its last day, in UTC."""
    today = clock.now().date()
    if not today <= last_day <= today + LONGEST_MUTE:
        raise InputError("Choose a day between today and a year from now to mute the alert until.")
    return datetime.combine(last_day + timedelta(days=1), time(), UTC)


def acknowledge(
    db: sa.Connection,
    alerts: Collection[AlertId],
    author: str,
    comment: Comment,
    muted_until: datetime | None = None,
) -> None:
    """Without `muted_until` an earlier mute stays, and without words an earlier comment does."""
    notices, before, changed = _lock_firing(db, alerts), stored(db), {}
    now = clock.now()
    for notice in notices:
        old = before.get(notice.id)
        words = Comment(old.comment, old.public_comment) if old and not comment.text else comment
        mute = (old.muted_until, old.reminded) if old and not muted_until else (muted_until, False)
        changed[notice.id] = Acknowledgement(
            now, author, *words, *mute, withdrawn=False, week_number=notice.week_number
        )
    save(db, changed)


def withdraw(db: sa.Connection, alerts: Collection[AlertId]) -> None:
    """Delete the comment, and end a mute as if it had run out."""
    _lock_firing(db, alerts)
    now, changed = clock.now(), {}
    for key, old in stored(db).items():
        if key in alerts:
            end = old.muted_until and min(old.muted_until, now)
            changed[key] = replace(
                old, author="", comment="", public_comment="", muted_until=end, withdrawn=True
            )
    save(db, changed)


def save(db: sa.Connection, changed: Mapping[AlertId, Acknowledgement]) -> None:
    put(db, _TABLE, [key._asdict() | asdict(each) for key, each in changed.items()])


def mark_seen(db: sa.Connection, alert: AlertId, week_number: int) -> None:
    db.execute(sa.update(_TABLE).filter_by(**alert._asdict()).values(week_number=week_number))


def mark_reminded(db: sa.Connection, alert: AlertId) -> None:
    db.execute(sa.update(_TABLE).filter_by(**alert._asdict()).values(reminded=True))


def delete(db: sa.Connection, alert: AlertId) -> None:
    db.execute(sa.delete(_TABLE).filter_by(**alert._asdict()))


def expire(db: sa.Connection, now: datetime) -> None:
    """A year's alerts end when it closes, or is deleted."""
    years = tables.years.c
    same = (years.course == _TABLE.c.course, years.year == _TABLE.c.year)
    is_open = sa.exists().where(*same, sa.or_(years.closes_at.is_(None), years.closes_at > now))
    db.execute(sa.delete(_TABLE).where(_TABLE.c.program == "", ~is_open))


def _lock_firing(db: sa.Connection, alerts: Collection[AlertId]) -> Sequence[Notice]:
    """Make a run wait, so that it cannot end an alert and miss its acknowledgement."""
    year_versions.lock(db, [YearId(key.course, key.year) for key in alerts if key.course])
    lock(db, "programs")
    notices = firing.everywhere(db, {key.course for key in alerts})
    return [each for each in notices if each.id in alerts]
