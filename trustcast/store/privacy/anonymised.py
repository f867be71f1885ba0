"""Which years are anonymised, and the summaries that are kept of them."""

import zlib
from collections.abc import Collection, Mapping
from datetime import datetime

import msgspec
import sqlalchemy as sa

from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.store import tables
from trustcast.store.database import put
from trustcast.store.schema import of_year, of_years

REFUSED = "its year was anonymised under the setting keep_personal_days, and takes no more events"
_years, _kept = tables.years, tables.kept_summaries


def years(db: sa.Connection, among: Collection[YearId] | None = None) -> dict[YearId, datetime]:
    """Each with the time at which it was anonymised."""
    query = sa.select(*_years.c["course", "year", "anonymised_at"])
    query = query.where(_years.c.anonymised_at.is_not(None))
    rows = db.execute(query if among is None else query.where(of_years(_years, among)))
    return {YearId(course, year): at for course, year, at in rows}


def since(db: sa.Connection, name: YearId) -> datetime | None:
    at: datetime | None = db.scalar(sa.select(_years.c.anonymised_at).where(of_year(_years, name)))
    return at


def refuse(db: sa.Connection, name: YearId, consequence: str) -> None:
    if at := since(db, name):
        raise InputError(
            f"{' '.join(name)} was anonymised on {at:%Y-%m-%d}, under the setting "
            f"keep_personal_days, so {consequence}"
        )


def summary(db: sa.Connection, name: YearId, title: str) -> str | None:
    data = db.scalar(sa.select(_kept.c.data).filter_by(**name._asdict(), name=title))
    return None if data is None else zlib.decompress(data).decode()


def summaries(db: sa.Connection, name: YearId) -> dict[str, str]:
    rows = db.execute(sa.select(*_kept.c["name", "data"]).where(of_year(_kept, name)))
    return {title: zlib.decompress(data).decode() for title, data in rows}


def titled(db: sa.Connection, title: str) -> dict[YearId, str]:
    rows = db.execute(sa.select(*_kept.c["course", "year", "data"]).filter_by(name=title))
    return {YearId(course, year): zlib.decompress(data).decode() for course, year, data in rows}


def keep(db: sa.Connection, name: YearId, texts: Mapping[str, str]) -> None:
    for title, text in texts.items():
        put(db, _kept, [name._asdict() | {"name": title, "data": zlib.compress(text.encode())}])


class _Event(msgspec.Struct):
    course: str | int
    year: str | int


def stated_year(payload: bytes) -> YearId | None:
    """Which year it is for, if a refused message is one event that says so."""
    try:
        event = msgspec.json.decode(payload, type=_Event)
    except (ValueError, RecursionError):
        return None
    return YearId(str(event.course).strip(), str(event.year).strip())
