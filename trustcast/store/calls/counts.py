"""How many were listed and contacted, for every course at once. Nothing here is withheld."""

from collections import defaultdict

import msgspec
import sqlalchemy as sa

from trustcast import clock
from trustcast.calls.selection import APART
from trustcast.events.batch import YearId
from trustcast.results.contacts import CALL_OUTCOMES, PERIODS
from trustcast.store.calls.contacts import OUTCOMES
from trustcast.store.prepared import prepared
from trustcast.store.privacy import anonymised
from trustcast.store.schema import of_year, same
from trustcast.store.tables import call_lists, calls, notes, roster, runs, years

_KEPT = "counts of calls"


def by_period(db: sa.Connection) -> dict[YearId, dict[str, list[int]]]:
    """For each of the PERIODS in which a year listed anyone: its learners by CALL_OUTCOMES.

    A call's outcome is the last noted while its list was open. Those listed apart are left out.
    """
    kept = anonymised.titled(db, _KEPT)
    return _counted(db, None) | {name: msgspec.json.decode(text) for name, text in kept.items()}


def to_keep(db: sa.Connection, name: YearId) -> dict[str, str]:
    """A year's counts, as a summary that outlives its calls and notes."""
    counted = _counted(db, name).get(name)
    return {_KEPT: msgspec.json.encode(counted).decode()} if counted else {}


def _counted(db: sa.Connection, only: YearId | None) -> dict[YearId, dict[str, list[int]]]:
    found: defaultdict[YearId, dict[str, list[int]]] = defaultdict(dict)
    for course, year, closed, outcome, learners in _outcomes(db, only):
        own = found[YearId(course, year)].setdefault(PERIODS[closed], [0] * len(CALL_OUTCOMES))
        own[-1 if outcome is None else outcome] = learners
    return dict(found)


@prepared
def _outcomes(only: YearId | None) -> sa.Executable:
    while_open = notes.c.at >= call_lists.c.opened_at
    while_open &= call_lists.c.closed_at.is_(None) | (notes.c.at < call_lists.c.closed_at)
    here = same(notes, calls, "course", "year") & (notes.c.kind != "remark")
    ranks = {kind: CALL_OUTCOMES.index(outcome) for kind, outcome in OUTCOMES.items()}
    last = sa.select(sa.case(ranks, value=notes.c.kind)).where(same(notes, calls, "learner"))
    last = last.where(while_open, here | (notes.c.kind == "contacted"))
    rank = last.order_by(notes.c.id.desc()).limit(1).scalar_subquery()
    keys = (*calls.c["course", "year"], call_lists.c.closed_at.is_not(None).label("closed"))
    listed = (
        sa.select(*keys, sa.func.min(rank).label("outcome"))
        .join(call_lists, same(calls, call_lists, "course", "year", "week"))
        .where(calls.c.kind.not_in(APART), of_year(calls, only) if only else sa.true())
        .group_by(*keys, calls.c.learner)
        .subquery()
    )
    return sa.select(listed, sa.func.count()).group_by(*listed.c)


def reached_before_last_run(db: sa.Connection) -> dict[YearId, set[str]]:
    """Each year's learners who were reached during it, by anyone and in any course.

    Calls since its last run came due are left for the next, so that no figure moves with one call.
    """
    due = sa.select(*runs.c["course", "year"], sa.func.max(runs.c.due_at).label("at"))
    last = due.where(runs.c.state == "published").group_by(*runs.c["course", "year"]).subquery()
    query = (
        sa.select(*roster.c["course", "year", "learner"])
        .select_from(notes)
        .join(roster, same(roster, notes, "learner"))
        .join(years, same(years, roster, "course", "year"))
        .join(last, same(last, roster, "course", "year"))
        .where(notes.c.kind == "contacted", notes.c.at >= years.c.starts_at, notes.c.at < last.c.at)
    )
    found = defaultdict(set)
    for course, year, learner in db.execute(query):
        found[YearId(course, year)].add(learner)
    return dict(found)


def unclosed(db: sa.Connection) -> set[YearId]:
    query = sa.select(*years.c["course", "year"]).where(years.c.closes_at > clock.now())
    return {YearId(*row) for row in db.execute(query)}


def fingerprint(db: sa.Connection) -> str:
    """A text that changes when a note is made or undone, or a list is drawn or closed."""
    sizes = [
        sa.select(sa.func.count()).select_from(each).scalar_subquery()
        for each in (notes, calls, sa.select(call_lists).filter_by(closed_at=None).subquery())
    ]
    newest = sa.select(*notes.c["id", "at", "kind"]).order_by(notes.c.id.desc()).limit(1)
    return " ".join(map(str, [*db.execute(sa.select(*sizes)).one(), *db.execute(newest)]))
