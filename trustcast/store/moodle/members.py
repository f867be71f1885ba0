"""Which learner each Moodle account is, in each year."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from trustcast.events.batch import YearId
from trustcast.store.database import upsert
from trustcast.store.moodle.records import Member
from trustcast.store.tables import moodle_learners, roster

_table = moodle_learners
_MEMBERS = sa.select(*_table.c["course", "year", "user_id", "learner"])
_PARAMETERS = 10_000  # in one statement


def alias(user_id: int | str) -> str:
    """What an erasure remembers of an account, whose ID number and address may change later."""
    return f"moodle account\0{user_id}"


def aliases(db: sa.Connection, learners: Collection[str]) -> set[str]:
    return set(map(alias, accounts_of(db, learners)))


def learner_of(db: sa.Connection, user_id: int) -> str | None:
    return learners_of(db, [user_id]).get(user_id)


def learners_of(db: sa.Connection, user_ids: Iterable[int]) -> dict[int, str]:
    return {each.user_id: each.learner for each in of_accounts(db, user_ids)}


def accounts_of(db: sa.Connection, learners: Iterable[str]) -> dict[int, str]:
    return {row[2]: row[3] for row in _where_in(db, _MEMBERS, _table.c.learner, learners)}


def of_accounts(db: sa.Connection, user_ids: Iterable[int]) -> list[Member]:
    return _typed(_where_in(db, _MEMBERS, _table.c.user_id, user_ids))


def of_years(db: sa.Connection, names: Iterable[YearId]) -> list[Member]:
    wanted = set(names)
    found = _typed(_where_in(db, _MEMBERS, _table.c.course, {name.course for name in wanted}))
    return [each for each in found if each.name in wanted]


def stored_under(db: sa.Connection, addresses: Collection[str]) -> dict[str, set[str]]:
    """The ids under which each address is stored, whatever brought it."""
    found = defaultdict(set)
    for column in (roster.c.email, roster.c.learner):
        for address, learner in _where_in(
            db, sa.select(column, roster.c.learner), column, addresses
        ):
            found[address].add(learner)
    return found


def add(db: sa.Connection, members: Iterable[Member], *, clicks_pending: bool) -> None:
    rows = [
        {"course": name.course, "year": name.year, "user_id": user_id, "learner": learner}
        | {"clicks_pending": clicks_pending or None}
        for name, user_id, learner in members
    ]
    if rows:
        db.execute(upsert(db, _table).on_conflict_do_nothing(), rows)


def remove(db: sa.Connection, members: Iterable[Member]) -> None:
    for name, user_id, _ in members:
        db.execute(sa.delete(_table).filter_by(**name._asdict(), user_id=user_id))


def with_clicks_pending(db: sa.Connection) -> list[Member]:
    return _typed(db.execute(_MEMBERS.where(_table.c.clicks_pending == sa.true())))


def set_clicks_pending(db: sa.Connection, names: Iterable[YearId], pending: bool) -> None:
    for name in names:
        own = sa.update(_table).filter_by(**name._asdict())
        db.execute(own.values(clicks_pending=pending or None))


def _where_in(
    db: sa.Connection, query: "sa.Select[*tuple[Any, ...]]", column: Any, values: Iterable[Any]
) -> Iterator[Sequence[Any]]:
    listed = list(values)
    for start in range(0, len(listed), _PARAMETERS):
        yield from db.execute(query.where(column.in_(listed[start : start + _PARAMETERS]))).all()


def _typed(rows: Iterable[Sequence[Any]]) -> list[Member]:
    return [Member(YearId(course, year), user, learner) for course, year, user, learner in rows]
