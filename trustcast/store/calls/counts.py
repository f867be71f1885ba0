"""How many were listed and contacted, for every course at once. Nothing here is withheld."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

import msgspec
import sqlalchemy as sa

from trustcast.calls.selection import APART
from trustcast.events.batch import YearId
from trustcast.store.calls.contacts import OUTCOMES
from trustcast.store.privacy import anonymised
from trustcast.store.schema import of_year, same
from trustcast.store.tables import call_lists, calls, notes, roster, years

_KEPT = "counts of calls"


class WeekCount(NamedTuple):
    """Those listed apart are not counted. Each learner counts under their last outcome."""

    week: int
    listed: int
    reached: int
    no_answer: int
    not_needed: int


def by_week(db: sa.Connection) -> dict[YearId, list[WeekCount]]:
    """Oldest first. A week with no calls is left out."""
    kept = anonymised.titled(db, _KEPT)
    decode = msgspec.json.Decoder(list[WeekCount]).decode
    return _counted(db) | {name: decode(text) for name, text in kept.items()}


def to_keep(db: sa.Connection, name: YearId) -> dict[str, str]:
    """A year's counts, as a summary that outlives its calls and notes."""
    counted = _counted(db, of_year(calls, name)).get(name)
    return {_KEPT: msgspec.json.encode(counted).decode()} if counted else {}


def _counted(db: sa.Connection, *which: sa.ColumnElement[bool]) -> dict[YearId, list[WeekCount]]:
    while_open = notes.c.at >= call_lists.c.opened_at
    while_open &= call_lists.c.closed_at.is_(None) | (notes.c.at < call_lists.c.closed_at)
    here = same(notes, calls, "course", "year") & (notes.c.kind != "remark")
    last = sa.select(notes.c.kind).where(same(notes, calls, "learner"), while_open)
    last = last.where(here | (notes.c.kind == "contacted")).order_by(notes.c.id.desc()).limit(1)
    listed = (
        sa.select(*calls.c["course", "year", "week"], last.scalar_subquery().label("noted"))
        .join(call_lists, same(calls, call_lists, "course", "year", "week"))
        .where(calls.c.kind.not_in(APART), *which)
        .subquery()
    )
    outcomes = (
        sa.func.count().filter(listed.c.noted.in_([x for x in OUTCOMES if OUTCOMES[x] == outcome]))
        for outcome in WeekCount._fields[2:]
    )
    keys = listed.c["course", "year", "week"]
    query = sa.select(*keys, sa.func.count(), *outcomes).group_by(*keys).order_by(*keys)
    found = defaultdict(list)
    for course, year, *counted in db.execute(query):
        found[YearId(course, year)].append(WeekCount(*counted))
    return found


def first_reached(
    db: sa.Connection, names: Collection[YearId] | None = None
) -> dict[YearId, dict[str, datetime]]:
    """When each of a year's learners was first reached during it, by anyone and in any course."""
    keys = roster.c["course", "year", "learner"]
    query = (
        sa.select(*keys, sa.func.min(notes.c.at))
        .select_from(notes)
        .join(roster, same(roster, notes, "learner"))
        .join(years, same(years, roster, "course", "year"))
        .where(notes.c.kind == "contacted", notes.c.at.between(years.c.starts_at, years.c.ends_at))
    )
    if names is not None:
        query = query.where(sa.tuple_(roster.c.course, roster.c.year).in_(list(names)))
    found: defaultdict[YearId, dict[str, datetime]] = defaultdict(dict)
    for row in db.execute(query.group_by(*keys)):
        found[YearId(row.course, row.year)][row.learner] = row[-1]
    return found
