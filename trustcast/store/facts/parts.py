"""The three parts of a year's stored facts. Each is kept current on its own."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, Generic, TypeVar

import msgspec
import sqlalchemy as sa

from trustcast.events.batch import YearId
from trustcast.facts.predictions import LearnerPredictions, YearPredictions
from trustcast.facts.records import LearnerRecord, YearRecord
from trustcast.store.database import put
from trustcast.store.prepared import prepared
from trustcast.store.schema import of_year
from trustcast.store.tables import learner_facts, year_facts, years

_OfYear = TypeVar("_OfYear")
_OfLearner = TypeVar("_OfLearner")
_AT_ONCE = 2000  # learners in one statement
_SCATTERED = 100  # the same from many years, where each may be looked for in every one


class Progress(msgspec.Struct, frozen=True):
    """How far a part has read its source. With another `basis`, it must start again."""

    basis: str
    version: int = 0  # of the year
    every_year_version: int = 0  # of the retractions that name no year


class YearVisits(msgspec.Struct, frozen=True):
    has_clicks: bool
    retracted: list[int]  # keys of the clicks that do not count, whether they have come or not


@dataclass(frozen=True)
class Update:
    """New values for a part. Unless `whole`, the other learners keep theirs."""

    progress: Progress
    year: Any
    learners: Mapping[str, msgspec.Raw]
    whole: bool


def encoded(learners: Iterable[tuple[str, Any]]) -> dict[str, msgspec.Raw]:
    """Encode before the write begins, so that other writers wait less."""
    return {learner: msgspec.Raw(msgspec.json.encode(value)) for learner, value in learners}


@dataclass(frozen=True)
class Part(Generic[_OfYear, _OfLearner]):
    name: str
    year_type: type[_OfYear]
    learner_type: type[_OfLearner]

    def progress(self, db: sa.Connection, name: YearId) -> Progress | None:
        found = _progress(db, name, self.name).scalar()
        return None if found is None else msgspec.convert(found, Progress)

    def of_year(self, db: sa.Connection, name: YearId) -> _OfYear | None:
        return self.of_years(db, [name]).get(name)

    def of_years(self, db: sa.Connection, names: Collection[YearId]) -> dict[YearId, _OfYear]:
        wanted = set(names)
        return {
            YearId(course, year): msgspec.json.decode(text, type=self.year_type)
            for course, year, text in _of_years(db, *_apart(wanted), self.name)
            if (course, year) in wanted
        }

    def of_learners(
        self, db: sa.Connection, name: YearId, learners: Collection[str] | None = None
    ) -> dict[str, _OfLearner]:
        """Those of `learners` that have a value, or everyone."""
        decode = msgspec.json.Decoder(self.learner_type).decode
        wanted: Iterable[list[str] | None] = [None] if learners is None else chunks(learners)
        results = (_of_learners(db, name, self.name, some) for some in wanted)
        batches = (rows for each in results for rows in each.partitions(_AT_ONCE))
        return {learner: decode(text) for rows in batches for learner, text in rows}

    def in_years(
        self, db: sa.Connection, learners: Mapping[YearId, Collection[str]]
    ) -> dict[YearId, dict[str, _OfLearner]]:
        """`of_learners` for a few learners in each of many years."""
        decode = msgspec.json.Decoder(self.learner_type).decode
        found: dict[YearId, dict[str, _OfLearner]] = {name: {} for name in learners}
        for some in chunks(((x, who) for x, own in learners.items() for who in own), _SCATTERED):
            wanted, names, ids = set(some), *map(set, zip(*some, strict=True))
            for course, year, who, text in _in_years(db, *_apart(names), self.name, list(ids)):
                if (name := YearId(course, year), who) in wanted:
                    found[name][who] = decode(text)
        return found

    def save(
        self,
        db: sa.Connection,
        name: YearId,
        update: Update | None,
        rewritten: int,
        before: Progress | None,
    ) -> None:
        """With no update, the part is deleted. Nothing is written if an erasure, an undo or
        another process changed the year meanwhile.
        """
        if _lock(db, name).scalar() != rewritten or self.progress(db, name) != before:
            return
        if update is None or update.whole:
            for table in (year_facts, learner_facts):
                _delete(db, name, self.name, table=table)
        if update is None:
            return
        key = name._asdict() | {"part": self.name}
        put(db, year_facts, [key | {"progress": update.progress, "data": update.year}])
        for some in chunks(update.learners.items()):
            put(db, learner_facts, [key | {"learner": who, "data": data} for who, data in some])


AnyPart = Part[Any, Any]
RECORDS = Part("records", YearRecord, LearnerRecord)
VISITS = Part("visits", YearVisits, list[int])
PREDICTIONS = Part("predictions", YearPredictions, LearnerPredictions)


def all_progress(db: sa.Connection) -> dict[tuple[YearId, str], Progress]:
    """By year and part."""
    rows = db.execute(sa.select(*year_facts.c["course", "year", "part", "progress"]))
    return {
        (YearId(row.course, row.year), row.part): msgspec.convert(row.progress, Progress)
        for row in rows
    }


@prepared
def _progress(name: YearId, part: str) -> sa.Executable:
    return sa.select(year_facts.c.progress).where(_of(year_facts, name, part))


@prepared
def _of_years(courses: list[str], labels: list[str], part: str) -> sa.Executable:
    query = sa.select(*year_facts.c["course", "year"], sa.cast(year_facts.c.data, sa.Text))
    return query.where(_among(year_facts, courses, labels, part))


@prepared
def _in_years(courses: list[str], labels: list[str], part: str, ids: list[str]) -> sa.Executable:
    table = learner_facts
    query = sa.select(*table.c["course", "year", "learner"], sa.cast(table.c.data, sa.Text))
    return query.where(_among(table, courses, labels, part), table.c.learner.in_(ids))


@prepared
def _of_learners(name: YearId, part: str, learners: list[str] | None) -> sa.Executable:
    query = sa.select(learner_facts.c.learner, sa.cast(learner_facts.c.data, sa.Text))
    query = query.where(_of(learner_facts, name, part))
    return query if learners is None else query.where(learner_facts.c.learner.in_(learners))


@prepared
def _lock(name: YearId) -> sa.Executable:
    return sa.select(years.c.rewritten).where(of_year(years, name)).with_for_update()


@prepared
def _delete(name: YearId, part: str, *, table: sa.Table) -> sa.Executable:
    return sa.delete(table).where(_of(table, name, part))


def _apart(names: Collection[YearId]) -> tuple[list[str], list[str]]:
    return list({name.course for name in names}), list({name.year for name in names})


def _among(
    table: sa.Table, courses: list[str], labels: list[str], part: str
) -> sa.ColumnElement[bool]:
    """Every pairing of a course with a year's label, since SQLite finds those by its index."""
    return table.c.course.in_(courses) & table.c.year.in_(labels) & (table.c.part == part)


def _of(table: sa.Table, name: YearId, part: str) -> sa.ColumnElement[bool]:
    return of_year(table, name) & (table.c.part == part)


def chunks(values: Iterable[Any], size: int = _AT_ONCE) -> Iterator[list[Any]]:
    remaining = iter(values)
    while chunk := list(islice(remaining, size)):
        yield chunk
