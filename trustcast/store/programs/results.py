"""The programs' stored results. They are replaced all at once."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

import msgspec
import pandas as pd
import sqlalchemy as sa

from trustcast.results.programs import PROGRAM_TABLE, ProgramFigures, ProgramResult
from trustcast.results.risks import RISKS
from trustcast.store import frames
from trustcast.store.tables import program_notices, program_trust, programs
from trustcast.suppression import PROGRAM_FLAGS

# By program and risk: the share of each week's learners that was expected, live.
Shares = defaultdict[tuple[str, str], dict[date, float]]
_FLAG_OF = {name: flag for flag, names in PROGRAM_FLAGS.items() for name in names}


@dataclass(frozen=True)
class ProgramState:
    result: ProgramResult
    announced: bool  # its alert fires, and has said more than its courses' own
    # Its latest week, the revised week that its alert judges, and each scope's last realised week.
    figures: list[ProgramFigures] = field(default_factory=list)

    def figure(self, view: str, scope: str) -> ProgramFigures | None:
        return next((x for x in self.figures if (x.view, x.scope) == (view, scope)), None)


def digest(db: sa.Connection) -> str | None:
    found: str | None = db.scalar(sa.select(programs.c.digest).limit(1))
    return found


def replace(
    db: sa.Connection,
    results: Mapping[str, ProgramResult],
    announced: Collection[str],
    trust: pd.DataFrame,
    new_digest: str,
) -> None:
    db.execute(sa.delete(programs))
    db.execute(sa.delete(program_trust))
    for name, result in results.items():
        weeks = {"week": result.week, "judged_week": result.judged_week}
        values = {"digest": new_digest, "result": result, "announced": name in announced}
        db.execute(sa.insert(programs).values(program=name, **weeks, **values))
    if len(trust):
        rows = trust.assign(position=range(len(trust)))
        db.execute(sa.insert(program_trust), frames.records({}, rows))


def states(db: sa.Connection, *, withhold: bool = True) -> dict[str, ProgramState]:
    """By name."""
    rows = db.execute(sa.select(*programs.c["program", "result", "announced"]).order_by("program"))
    found = {name: ProgramState(result, announced) for name, result, announced in rows}
    table, keys = program_trust.c, program_trust.c["program", "scope"]
    realised = sa.select(*keys, sa.func.max(table.week)).filter_by(view="realised").group_by(*keys)
    current = sa.or_(
        (table.view == "live") & (table.week == programs.c.week),
        (table.view == "revised") & (table.week == programs.c.judged_week),
        (table.view == "realised") & sa.tuple_(*keys, table.week).in_(realised.correlate(None)),
    )
    query = _select(withhold).join(programs, programs.c.program == table.program).where(current)
    for each in _figures(db, query):
        found[each.program].figures.append(each)
    return found


def figures(
    db: sa.Connection,
    program: str | None = None,
    view: str | None = None,
    week: date | None = None,
    *,
    scope: str | None = None,
    withhold: bool = True,
) -> list[ProgramFigures]:
    """By program, week, view and scope. An argument that is None does not narrow them."""
    wanted = {"program": program, "view": view, "week": week, "scope": scope}
    chosen = (program_trust.c[name] == value for name, value in wanted.items() if value)
    return _figures(db, _select(withhold).where(*chosen))


def judged_levels(db: sa.Connection) -> defaultdict[str, dict[str, float | None]]:
    """By program and scope: the level that was given, live, in the week that its alert judges."""
    table = program_trust.c
    judged = (programs.c.program == table.program) & (programs.c.judged_week == table.week)
    found = defaultdict[str, dict[str, float | None]](dict)
    for row in db.execute(_select(True).join(programs, judged).where(table.view == "live")):
        found[row.program][row.scope] = row.level
    return found


def expected_shares(db: sa.Connection, weeks: int) -> Shares:
    """Over the last weeks of each program, oldest first. A withheld week is left out."""
    table = program_trust.c
    latest = sa.select(programs.c.program, programs.c.week).where(programs.c.week.is_not(None))
    firsts = {program: week - timedelta(weeks=weeks - 1) for program, week in db.execute(latest)}
    query = sa.select(table.program, table.scope, table.week, table.n / table.learners).where(
        table.view == "live",
        table.scope.in_(RISKS),
        table.week >= min(firsts.values(), default=date.max),
        ~(table.count_withheld | table.total_withheld),
        table.learners > 0,
    )
    found: Shares = defaultdict(dict)
    for program, risk, week, share in db.execute(query.order_by(table.week)):
        if week >= firsts[program]:
            found[program, risk][week] = share
    return found


def notices(db: sa.Connection) -> defaultdict[str, set[str]]:
    """For each program, who was last told that its alert fires."""
    found = defaultdict(set)
    for program, recipient in db.execute(sa.select(program_notices)):
        found[program].add(recipient)
    return found


def set_notices(db: sa.Connection, told: Mapping[str, Collection[str]]) -> None:
    db.execute(sa.delete(program_notices))
    if rows := [{"program": name, "recipient": each} for name in told for each in told[name]]:
        db.execute(sa.insert(program_notices), rows)


def _select(withhold: bool) -> sa.Select[Any]:
    table = program_trust.c

    def column(name: str) -> sa.ColumnElement[Any]:
        if withhold and name in _FLAG_OF:
            return sa.case((~table[_FLAG_OF[name]], table[name])).label(name)
        return table[name]

    flags = (table[flag] if withhold else sa.false().label(flag) for flag in PROGRAM_FLAGS)
    query = sa.select(*map(column, PROGRAM_TABLE), *flags).select_from(program_trust)
    return query.order_by(table.position)


def _figures(db: sa.Connection, query: sa.Select[Any]) -> list[ProgramFigures]:
    names = list(map(str, query.selected_columns.keys()))
    rows = [dict(zip(names, row, strict=True)) for row in db.execute(query).all()]
    return msgspec.convert(rows, list[ProgramFigures])
