"""The report's comparison of sets of learners, cut down for the model card."""

import math

import msgspec

from service.report import of_year
from service.report.sections import Values, fairness
from trustcast.events.batch import YearId
from trustcast.facts.profile import YearProfile
from trustcast.store import overview, summaries
from trustcast.store.database import Connection, Store
from trustcast.store.facts import reading, sources
from trustcast.store.privacy import anonymised
from trustcast.store.runs import results, shown

TITLE = "fairness gaps"
STORED_FROM = 2000  # learners: a smaller year's gaps are quick to work out for each page


class SetFigures(msgspec.Struct, frozen=True):
    """None is withheld or undefined. A verdict is "worse" or "better" than the rest, or empty."""

    name: str
    learners: int | None
    level: float | None
    level_verdict: str
    missed: float | None
    missed_verdict: str


class Gaps(msgspec.Struct, frozen=True):
    by_attribute: dict[str, list[SetFigures]]  # empty where the sets are too small to compare
    behind: list[str]  # the sets that fared clearly worse, in their class or in either risk
    basis: str  # changes with the runs and the records that they are from


def of_closed_year(db: Connection, year: overview.YearSummary) -> Gaps | None:
    """None unless its predictions have been checked against its results."""
    name = YearId(year.course, year.year)
    stored = _stored(db, name)
    if year.anonymised_at or (stored and stored.basis == _basis(db, name)):
        return stored
    profile = reading.profile(db, name, year.weeks or 0)
    return work_out(db, profile) if profile else None


def work_out(db: Connection, year: YearProfile) -> Gaps | None:
    realised = results.realised(db, year.name)
    weeks = results.weeks(db, year.name) if realised else []
    if not of_year.reported(weeks, year.course.grading.classes):
        return None
    subject = of_year.subject(year, weeks, realised, None, shown.predicted(db, year.name))
    found = fairness.values(subject) or {}
    tables = {table["name"]: list(map(_figures, table["rows"])) for table in found["tables"]}
    return Gaps(tables, found["behind"], _basis(db, year.name))


def store_large(store: Store) -> None:
    """Work out ahead the gaps of the large closed years, so that no page has to."""
    with store.read() as db:
        years = overview.years(db)
    for name, state in years.items():
        if state.run and state.phase in ("closed", "history") and _is_large(state.year):
            with store.read() as db:
                behind = reading.is_behind(db, name)
                before, now = _stored(db, name), None if behind else of_closed_year(db, state.year)
            if now and now != before:
                with store.write() as db:
                    anonymised.keep(db, name, {TITLE: msgspec.json.encode(now).decode()})


def _is_large(year: overview.YearSummary) -> bool:
    return (year.learners or 0) >= STORED_FROM and not year.anonymised_at


def _stored(db: Connection, name: YearId) -> Gaps | None:
    text = anonymised.summary(db, name, TITLE)
    return msgspec.json.decode(text, type=Gaps) if text else None


def _basis(db: Connection, name: YearId) -> str:
    stamp, state = sources.runs_stamps(db, name).get(name), summaries.state(db, name)
    return f"{stamp and stamp.text} {state.records_version} {state.realised_version}"


def _figures(row: Values) -> SetFigures:
    return SetFigures(
        row["name"],
        None if math.isnan(row["level"]) else int(row["learners"]),
        _number(row["level"]),
        _verdict(row["level_gap"]),
        _number(row["missed"]),
        _verdict(-row["missed_gap"]),
    )


def _number(value: float) -> float | None:
    return None if math.isnan(value) else value


def _verdict(gap: float) -> str:
    return "better" if gap > 0 else "worse" if gap < 0 else ""
