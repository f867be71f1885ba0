"""Statements about many rows, for which SQLAlchemy's work on each would cost more than theirs."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from trustcast.arrays import Times


def listed(dialect: str, **columns: Any) -> dict[str, sa.ColumnElement[Any]]:
    """Columns of these types, to select from or join. The parameter `listed` gives their rows."""
    items = sa.func.json_each if dialect == "sqlite" else sa.func.json_array_elements
    row = items(sa.bindparam("listed", type_=sa.JSON)).table_valued(sa.column("value", sa.JSON))
    return {
        name: sa.func.json_extract(row.c.value, f"$[{at}]", type_=kind)
        if dialect == "sqlite"
        else sa.cast(row.c.value[at].as_string(), kind)
        for at, (name, kind) in enumerate(columns.items())
    }


def times(db: sa.Connection, utc: Times) -> list[str]:
    """As `listed` takes them. SQLite compares times as text, in the spelling of SQLAlchemy."""
    spelt: list[str] = pa.array(utc, pa.timestamp("us")).cast(pa.string()).to_pylist()
    return spelt if db.dialect.name == "sqlite" else [each and f"{each}Z" for each in spelt]


def insert(db: sa.Connection, table: sa.Table, columns: Mapping[str, Sequence[Any]]) -> None:
    """For numbers, texts and bytes, which the driver takes as they are."""
    rows = list(zip(*columns.values(), strict=True))
    db.exec_driver_sql(_insert(db.dialect.name, table.name, tuple(columns)), rows)


@cache
def _insert(dialect: str, table: str, columns: tuple[str, ...]) -> str:
    places = ", ".join(["?" if dialect == "sqlite" else "%s"] * len(columns))
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({places})"
