"""The stored counts of contacts, and trust for the contacted, of each year and each program."""

from collections.abc import Collection, Iterable, Mapping
from datetime import date, datetime
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from trustcast import clock
from trustcast.events.batch import YearId
from trustcast.programs import calls, strata
from trustcast.programs.records import REALISED, REVISED
from trustcast.results.contacts import Contacts, StratumSums
from trustcast.results.risks import MISSED
from trustcast.store.database import put
from trustcast.store.formats import ARTIFACTS
from trustcast.store.schema import of_year
from trustcast.store.tables import program_contacts, run_artifacts, year_contacts

_VIEW_OF = {"beliefs": REVISED, "outcomes": REALISED}


class YearCounts(NamedTuple):
    """`fingerprint` is that of what its strata were tallied from; None with nobody contacted."""

    calls: dict[str, list[int]]
    fingerprint: str | None


class Basis(NamedTuple):
    """Hashes of what the programs' rows were worked out from."""

    pooled: str
    notes: str
    strata: str


def of_course(db: sa.Connection, name: YearId, *, withhold: bool = True) -> Contacts[int]:
    query = sa.select(*year_contacts.c["calls", "strata"]).where(of_year(year_contacts, name))
    outcomes, tallied = db.execute(query).first() or ({}, None)
    return Contacts(
        calls.of_course(outcomes, withhold=withhold),
        strata.of_course(tallied or (), withhold=withhold),
    )


def of_programs(db: sa.Connection, *, withhold: bool = True) -> dict[str, Contacts[date]]:
    column = program_contacts.c.shown if withhold else program_contacts.c.unmasked
    return {row[0]: row[1] for row in db.execute(sa.select(program_contacts.c.program, column))}


def year_counts(db: sa.Connection) -> dict[YearId, YearCounts]:
    rows = db.execute(sa.select(*year_contacts.c["course", "year", *YearCounts._fields]))
    return {YearId(course, year): YearCounts(*rest) for course, year, *rest in rows}


def tallied(db: sa.Connection, names: Iterable[YearId]) -> dict[YearId, list[StratumSums]]:
    rows, wanted = year_contacts.c, set(names)
    courses = rows.course.in_({name.course for name in wanted})
    query = sa.select(*rows["course", "year", "strata"]).where(courses, rows.strata.is_not(None))
    return {YearId(*row[:2]): row.strata for row in db.execute(query) if row[:2] in wanted}


def not_passing(
    db: sa.Connection, name: YearId, weeks: range, learners: Collection[str]
) -> tuple[dict[int, dict[str, float]], dict[int, dict[str, float]]]:
    """Some learners' risks in some weeks, and what the last of them and the closing believed.

    The first is by week, and the second by view. An older version's weeks may have neither.
    """
    rows, among = run_artifacts.c, pa.array(learners, pa.string())
    predicted = rows.name.in_(["predictions", MISSED]) & rows.week.between(weeks[0], weeks[-1])
    believed = ((rows.name == "beliefs") & (rows.week == weeks[-1])) | (rows.name == "outcomes")
    query = sa.select(*rows["week", "name", "data"]).execution_options(yield_per=10)
    risks: dict[int, dict[str, float]] = {}
    beliefs: dict[int, dict[str, float]] = {}
    for week, title, data in db.execute(
        query.where(of_year(run_artifacts, name), predicted | believed)
    ):
        column = "not_pass" if title in _VIEW_OF else "risk_not_pass"
        table = ARTIFACTS[title].unpack(data, ["learner", column])
        if column in table.column_names:
            own = table.filter(pc.is_in(table["learner"], among)).to_pydict()
            found, key = (beliefs, _VIEW_OF[title]) if title in _VIEW_OF else (risks, week)
            found.setdefault(key, {}).update(zip(own["learner"], own[column], strict=True))
    return dict(sorted(risks.items())), beliefs


def save_year(
    db: sa.Connection, name: YearId, counts: YearCounts, sums: list[StratumSums] | None
) -> None:
    """With None for `sums`, the stored ones stay."""
    values = counts._asdict() | ({} if sums is None else {"strata": sums})
    put(db, year_contacts, [name._asdict() | values])


def last_count(db: sa.Connection) -> tuple[Basis, datetime] | None:
    query = sa.select(*program_contacts.c[*Basis._fields, "counted_at"]).limit(1)
    row = db.execute(query).first()
    return (Basis(*row[:-1]), row.counted_at) if row else None


def replace_programs(
    db: sa.Connection,
    shown: Mapping[str, Contacts[date]],
    unmasked: Mapping[str, Contacts[date]],
    basis: Basis,
) -> None:
    db.execute(sa.delete(program_contacts))
    common = basis._asdict() | {"counted_at": clock.now()}
    if rows := [{"program": x, "shown": shown[x], "unmasked": unmasked[x]} | common for x in shown]:
        db.execute(sa.insert(program_contacts), rows)
