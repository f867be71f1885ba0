"""Statements that are built once. Building one costs several times as much as running it."""

from collections.abc import Callable
from functools import cache
from typing import Any, Concatenate, ParamSpec, TypeAlias

import sqlalchemy as sa

from trustcast.events.batch import YearId

_P = ParamSpec("_P")
Result: TypeAlias = "sa.Result[*tuple[Any, ...]]"


def prepared(
    build: Callable[_P, sa.Executable],
) -> Callable[Concatenate[sa.Connection, _P], Result]:
    """Turn a function that builds a statement into one that runs it on a connection.

    `build` gets bind parameters for its positional arguments, so it must not branch on their
    values, except for None. Keyword arguments are passed as they are, and select a statement.

    >>> plus = prepared(lambda a, b, *, sign=1: sa.select(a if b is None else a + sign * b))
    >>> with sa.create_engine("sqlite://").connect() as db:
    ...     [plus(db, 5, 2).scalar(), plus(db, 7, 3, sign=-1).scalar(), plus(db, 1, None).scalar()]
    [7, 4, 1]
    """
    untyped: Callable[..., sa.Executable] = build

    @cache
    def statement(*kinds: type, **options: Any) -> sa.Executable:
        return untyped(*map(_placeholder, range(len(kinds)), kinds), **options)

    def run(db: sa.Connection, /, *arguments: Any, **options: Any) -> Result:
        values: dict[str, Any] = {}
        for place, value in enumerate(arguments):
            if type(value) is YearId:
                values[f"course_{place}_"], values[f"year_{place}_"] = value
            else:
                values[f"value_{place}_"] = value
        return db.execute(statement(*map(type, arguments), **options), values)

    return run


def _placeholder(place: int, kind: type) -> Any:
    def parameter(name: str) -> Any:
        return sa.bindparam(f"{name}_{place}_")

    if kind is YearId:
        return YearId(*map(parameter, YearId._fields))
    return None if kind is type(None) else parameter("value")
