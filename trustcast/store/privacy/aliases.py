"""A learner whom only an exported log shows is stored under an alias, such as `moodle-70`.

Another import or course may know them by their own id. Export and erasure cover both.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable

import sqlalchemy as sa

from trustcast.events.batch import LoggedAccount, YearId
from trustcast.folding import folded
from trustcast.store import tables
from trustcast.store.database import upsert
from trustcast.store.events import blocks
from trustcast.store.schema import of_year

_table = tables.logged_accounts


def note(db: sa.Connection, accounts: Collection[LoggedAccount], years: Iterable[YearId]) -> None:
    """In each of these years, an account's new owner replaces any other but its alias."""
    by_year = defaultdict[YearId, list[LoggedAccount]](list)
    for each in accounts:
        by_year[each.year].append(each)
    for year in by_year.keys() & years:
        _note(db, year, by_year[year])


def _note(db: sa.Connection, year: YearId, accounts: list[LoggedAccount]) -> None:
    known = _rows(db, year)
    placed = {learner for _, learner, _ in known}
    owners = {a.alias: a for a in accounts if not (a.guessed and a.learner in placed)}
    for alias, learner, _ in known:
        if alias in owners and learner not in (alias, owners[alias].learner):
            _delete(db, year, alias, learner)
    new = {(each.alias, each.learner, each.name) for each in owners.values()} - known
    if new:
        insert = upsert(db, _table)
        db.execute(
            insert.on_conflict_do_update(
                index_elements=_table.primary_key, set_={"name": insert.excluded.name}
            ),
            [dict(zip(_table.c.keys(), (*year, *row), strict=True)) for row in sorted(new)],
        )


def prune(db: sa.Connection, year: YearId) -> None:
    """Forget the accounts of those who have no event left in a year."""
    if known := _rows(db, year):
        kept = blocks.learners_by_year(db, of_year(tables.blocks, year)).get(year, ())
        for alias, learner, _ in known:
            if learner not in kept:
                _delete(db, year, alias, learner)


def with_other_ids(db: sa.Connection, learners: Collection[str]) -> set[str]:
    """These ids, the aliases of their accounts, and the owners of those that are aliases.

    An account that has had another owner by another name may be of another site, and joins nobody.
    """
    other = _table.alias()
    strangers = sa.exists().where(
        other.c.alias == _table.c.alias,
        other.c.learner != _table.c.learner,
        other.c.name != _table.c.name,
        sa.or_(other.c.course != _table.c.course, other.c.year != _table.c.year),
    )
    found = set(learners)
    for given, wanted in (("learner", "alias"), ("alias", "learner")):
        query = sa.select(_table.c[wanted]).where(_table.c[given].in_(learners), ~strangers)
        found.update(db.scalars(query))
    return found


def clues(db: sa.Connection, learners: Collection[str]) -> set[str]:
    """What to keep hashes of, when these are erased, to know them later under their own ids."""
    unplaced = sa.select(*_table.c["course", "year", "alias", "name"]).where(
        _table.c.alias.in_(learners), _table.c.alias == _table.c.learner
    )
    found = set()
    for course, year, alias, name in db.execute(unplaced).all():
        found.add(clue(alias, name))
        # With a namesake in the year, the name alone does not tell them apart.
        if not any(n == name and other != alias for other, _, n in _rows(db, YearId(course, year))):
            found.add(clue(course, year, name))
    return found


def unlogged_clues(db: sa.Connection, named: Iterable[tuple[YearId, str, str]]) -> set[str]:
    """The same for later aliases: a learner whom no log has shown can be known only by name."""
    return {
        clue("unlogged", *year, folded(name))
        for year, learner, name in named
        if not has_account(db, year, learner)
    }


def has_account(db: sa.Connection, year: YearId, learner: str) -> bool:
    return bool(
        db.scalar(sa.select(sa.exists().where(of_year(_table, year), _table.c.learner == learner)))
    )


def clue(*words: str) -> str:
    return "\0".join(words)  # no id holds this character


def _rows(db: sa.Connection, year: YearId) -> set[tuple[str, ...]]:
    query = sa.select(*_table.c["alias", "learner", "name"]).where(of_year(_table, year))
    return set(map(tuple, db.execute(query)))


def _delete(db: sa.Connection, year: YearId, alias: str, learner: str) -> None:
    db.execute(sa.delete(_table).filter_by(**year._asdict(), alias=alias, learner=learner))
