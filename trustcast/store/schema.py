"""What every table shares."""

from collections.abc import Collection
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from trustcast.events.batch import YearId
from trustcast.store.serialization import DocumentFormat

metadata = sa.MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "pk": "pk_%(table_name)s",
    }
)


class UtcDateTime(sa.TypeDecorator[datetime]):
    """A time that comes back in UTC from either database."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Document(sa.TypeDecorator[Any]):
    """A typed value, stored as versioned JSON."""

    impl = sa.JSON
    cache_ok = True

    def __init__(self, document_format: DocumentFormat[Any]) -> None:
        super().__init__(none_as_null=True)
        self.document_format = document_format

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> Any:
        return None if value is None else self.document_format.dump(value)

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Any:
        return None if value is None else self.document_format.load(value)


def serial() -> sa.Column[int]:
    return sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True)


def year_columns(primary_key: bool = False) -> list[sa.Column[str]]:
    return [sa.Column(n, sa.Text, nullable=False, primary_key=primary_key) for n in YearId._fields]


def required(name: str, kind: Any, **more: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **more)


@lru_cache(maxsize=256)  # building it costs as much as running a small query
def of_year(table: sa.Table, name: YearId) -> sa.ColumnElement[bool]:
    return sa.and_(table.c.course == name.course, table.c.year == name.year)


def of_years(table: sa.Table, names: Collection[YearId]) -> sa.ColumnElement[bool]:
    """The courses are named apart, since SQLite uses no index for a list of pairs."""
    pairs = sa.tuple_(table.c.course, table.c.year).in_(list(names))
    return table.c.course.in_({name.course for name in names}) & pairs


def same(one: sa.FromClause, other: sa.FromClause, *columns: str) -> sa.ColumnElement[bool]:
    return sa.and_(*(one.c[name] == other.c[name] for name in columns))
