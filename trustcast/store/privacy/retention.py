"""Anonymising a closed year, in one transaction. `traces` says which tables there are to clear."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from trustcast.arrays import Flags
from trustcast.events import ids
from trustcast.events.batch import EVERY_YEAR, YearId
from trustcast.store import formats, summaries, tables
from trustcast.store.access_log import lists
from trustcast.store.database import lock
from trustcast.store.events import blocks, year_versions
from trustcast.store.events.year_log import YearLog
from trustcast.store.facts import sources
from trustcast.store.facts.parts import RECORDS, chunks
from trustcast.store.prepared import prepared
from trustcast.store.privacy import anonymised
from trustcast.store.privacy.anonymous_blocks import Contents
from trustcast.store.privacy.tombstones import stated_learner, words
from trustcast.store.privacy.traces import BY_LEARNER, SEARCHED, Traces, rows_of
from trustcast.store.runs import results
from trustcast.store.schema import of_year

# Each has code of its own below. Any other table about learners is cleared by its year or, if it
# has none, by learner.
SPECIAL = (tables.blocks, tables.quarantine, tables.outbox, tables.access_lists)
BY_YEAR = tuple(t for t in (*BY_LEARNER, *SEARCHED) if "year" in t.c and t not in SPECIAL)
YEARLESS = tuple(t for t in BY_LEARNER if t not in BY_YEAR)
# A year with no calendar counts as closed once nothing has been stored in it for this long.
ABANDONED_AFTER = timedelta(days=180)
_MOST_PARTS, _SHORTEST_PART = 12, 3
_UNFINISHED: dict[sa.Table, sa.ColumnElement[bool]] = {
    tables.runs: tables.runs.c.state != "published",
    tables.revisions: tables.revisions.c.published_at.is_(None),
    tables.year_facts: tables.year_facts.c.part != RECORDS.name,
    tables.fits: sa.true(),
    tables.kept_summaries: sa.true(),
}


@dataclass(frozen=True)
class _Rows:
    """Some rows of a table: `which` makes their condition from it and from `given`."""

    table: sa.Table
    which: Callable[..., sa.ColumnElement[bool]]
    given: tuple[object, ...]

    def count(self, db: sa.Connection) -> int:
        return int(_count(db, *self.given, table=self.table, which=self.which).scalar_one())

    def delete(self, db: sa.Connection) -> int:
        deleted: Any = _delete(db, *self.given, table=self.table, which=self.which)
        return int(deleted.rowcount)


@prepared
def _count(*given: object, table: sa.Table, which: Callable[..., Any]) -> sa.Executable:
    return sa.select(sa.func.count()).select_from(table).where(which(table, *given))


@prepared
def _delete(*given: object, table: sa.Table, which: Callable[..., Any]) -> sa.Executable:
    return sa.delete(table).where(which(table, *given))


class Replacement(NamedTuple):
    """All that stands for a year's learners once they are gone."""

    at: datetime
    blocks: Sequence[Contents]
    summaries: Mapping[str, str]


class YearPeople:
    """Everyone whom a year has held anything about. `gone` are in no year that is kept."""

    def __init__(self, db: sa.Connection, name: YearId) -> None:
        self._db, self.name = db, name
        self.learners = blocks.learners_by_year(db, of_year(tables.blocks, name)).get(name, set())
        self.learners.update(_in_tables(db, name).scalars().all(), self._in_artifacts())
        self.gone = set(self.learners)
        for some in chunks(self.learners):
            self.gone.difference_update(_enrolled_elsewhere(db, name, some).scalars())

    def _in_artifacts(self) -> list[str]:
        """A saved replay has predictions, and no events."""
        outcomes = results.artifact(self._db, self.name, 0, "outcomes", ["learner"])
        return [] if outcomes is None else list(outcomes[0].to_pylist())

    def rows(self) -> Iterator[_Rows]:
        """What is deleted. The roster comes before the other tables of the year."""
        for some in chunks(self.gone):
            traces = Traces(self._db, some)
            yield from (_Rows(table, rows_of, (some, list(traces.emails))) for table in YEARLESS)
            yield _Rows(tables.outbox, _with_ids, ([mail.id for mail in traces.unsent_mail()],))
        for some in chunks(self._quarantined()):
            yield _Rows(tables.quarantine, _with_ids, (some,))
        yield from (_Rows(table, of_year, (self.name,)) for table in BY_YEAR)
        pages = "/courses/{}/{}/".format(*(quote(part, safe="") for part in self.name))
        yield _Rows(tables.drafts, _action_starts_with, (pages, len(pages)))

    def counts(self) -> Counter[str]:
        """The rows that would be deleted, by table."""
        found = Counter[str]()
        for rows in self.rows():
            found[rows.table.name] += rows.count(self._db)
        return +found

    def _quarantined(self) -> list[int]:
        """Events of this year. Of other messages, those that name one of its learners, unless that
        learner is still known and the message came after the year.
        """
        closed = summaries.state(self._db, self.name).closes_at
        query = sa.select(*tables.quarantine.c["id", "at", "payload"])
        found = []
        for number, at, payload in self._db.execute(query.execution_options(yield_per=200)):
            if year := anonymised.stated_year(payload):
                found += [number] * (year == self.name)
                continue
            stated = stated_learner(payload)
            named = {stated} if stated else {x for w in words(payload) for x in (w, w.lower())}
            in_time = bool(closed and at <= closed)
            if in_time and not stated:
                named |= {part for word in named for part in _parts(word)}
            theirs = set().union(*(self._known_as.get(each, ()) for each in named))
            theirs |= named & self.learners
            if theirs & self.gone or (theirs and in_time):
                found.append(number)
        return found

    @cached_property
    def _known_as(self) -> dict[str, set[str]]:
        """The learners of each name and address that the year has had, in lower case."""
        found: dict[str, set[str]] = {}
        for block in blocks.each(
            self._db, of_year(tables.blocks, self.name), tables.blocks.c.part == "records"
        ):
            records = blocks.table_of(block)
            for field in ("name", "email"):
                stated = records.select(["learner", field]).drop_null()
                for learner, label in zip(*stated.to_pydict().values(), strict=True):
                    found.setdefault(label.lower(), set()).add(learner)
        return found


@prepared
def _in_tables(name: YearId) -> sa.Executable:
    stating = (table for table in BY_YEAR if "learner" in table.c)
    return sa.union(
        *(sa.select(x.c.learner).where(of_year(x, name), x.c.learner.is_not(None)) for x in stating)
    )


@prepared
def _enrolled_elsewhere(name: YearId, learners: list[str]) -> sa.Executable:
    roster = tables.roster
    elsewhere = sa.select(roster.c.learner).where(~of_year(roster, name)).distinct()
    return elsewhere.where(roster.c.learner.in_(learners))


def _with_ids(table: sa.Table, ids: list[int]) -> sa.ColumnElement[bool]:
    return table.c.id.in_(ids)


def _action_starts_with(table: sa.Table, start: str, length: int) -> sa.ColumnElement[bool]:
    return sa.func.substr(table.c.action, 1, length) == start


def _unfinished(table: sa.Table, name: YearId) -> sa.ColumnElement[bool]:
    return of_year(table, name) & _UNFINISHED[table]


def _parts(word: str) -> set[str]:
    """Its runs between separators, since the id of an event may hold a learner's.

    >>> sorted(_parts("click-u17-3"))
    ['click', 'click-u17', 'click-u17-3', 'u17', 'u17-3']
    """
    spans = [each.span() for each in islice(re.finditer(r"[^\W_]+", word), _MOST_PARTS)]
    runs = (word[start:end] for start, _ in spans for _, end in spans)
    return {run for run in runs if len(run) >= _SHORTEST_PART}


def anonymise(
    db: sa.Connection, name: YearId, replacement: Replacement
) -> tuple[int, Counter[str]]:
    """The caller has locked the year and EVERY_YEAR.

    Returns its learners' number, and the rows deleted, by table.
    """
    people, deleted = YearPeople(db, name), Counter[str]()
    for rows in people.rows():
        deleted[rows.table.name] += rows.delete(db)
    _drop_retractions(db, people)
    _replace_events(db, name, replacement)
    _stop_work(db, name, replacement.at)
    anonymised.keep(db, name, replacement.summaries)
    lock(db, "access log")  # so that no entry is being added that does not know of this
    lists.forget_year(db, name, people.gone)
    return len(people.learners), +deleted


def _replace_events(db: sa.Connection, name: YearId, replacement: Replacement) -> None:
    version, offers, years = year_versions.rewrite(db, name), tables.import_offers, tables.years
    db.execute(sa.delete(tables.blocks).where(of_year(tables.blocks, name)))
    for contents in replacement.blocks:
        db.execute(sa.insert(tables.blocks), name._asdict() | {"version": version} | contents)
    db.execute(sa.update(offers).where(of_year(offers, name)).values(repeats=b""))
    year_versions.recount(db, name)
    state = {"sealed": True, "anonymised_at": replacement.at}
    if not replacement.blocks:  # a saved replay, whose summary no records could give again
        state["summary_version"] = version
    db.execute(sa.update(years).where(of_year(years, name)).values(state))


def _stop_work(db: sa.Connection, name: YearId, at: datetime) -> None:
    """Nothing runs for the year again. Of its facts, only how it ended is still read."""
    for table in _UNFINISHED:
        _Rows(table, _unfinished, (name,)).delete(db)
    if last := results.last_run(db, name):  # it may never have closed, as in an older backup
        results.end_alerts(db, name, last.week)
    still_open = (of_year(tables.studies, name), tables.studies.c.closed_at.is_(None))
    db.execute(sa.update(tables.studies).where(*still_open).values(closed_at=at))


def _drop_retractions(db: sa.Connection, people: YearPeople) -> None:
    """Those that name no year, and are about this one alone. Their targets may hold an id."""
    log = YearLog(db, EVERY_YEAR)
    if not len(log.active):
        return
    dropped = [_about(db, people, each) for each in log.tables(np.ones_like(log.active))]
    if (gone := np.concatenate(dropped)).any():
        log.remove(gone)
        version = year_versions.rewrite(db, EVERY_YEAR)
        year_versions.recount(db, EVERY_YEAR)
        _keep_summary_current(db, version)


def _keep_summary_current(db: sa.Connection, version: int) -> None:
    """No other year reads differently, so none need be summarised again."""
    years = tables.years
    current = (of_year(years, EVERY_YEAR), years.c.summary_version == version - 1)
    db.execute(sa.update(years).where(*current).values(summary_version=version))


def _about(db: sa.Connection, people: YearPeople, retractions: pa.Table) -> Flags:
    targets = retractions["target"].to_pylist()
    keys = ids.keys(retractions["target"].combine_chunks()).to_numpy()
    staying = {ids.IMPLIED_ENROLMENT + each for each in people.learners - people.gone}
    found = np.array(
        [
            not people.gone.isdisjoint(words(f"{own} {target}".encode()))
            for own, target in zip(retractions["id"].to_pylist(), targets, strict=True)
        ]
    )
    for part in formats.BLOCKS:
        found |= np.isin(keys, sources.stored_among(db, people.name, part, keys))
    found &= [target not in staying for target in targets]
    if found.any():
        others = sa.select(tables.blocks.c.key_bytes).where(~of_year(tables.blocks, people.name))
        wanted = ids.KeySet(keys[found])
        for key_bytes in db.scalars(others.execution_options(yield_per=20)):
            stored = blocks.keys_of(key_bytes)
            found &= ~np.isin(keys, stored[wanted.contains(stored)])
    return np.asarray(found)


class ClosedYear(NamedTuple):
    name: YearId
    closes_at: datetime
    first_stored: datetime
    has_calendar: bool


def closed_before(
    db: sa.Connection, moment: datetime, only: YearId | None = None
) -> list[ClosedYear]:
    """The years that are not anonymised yet, the oldest first."""
    rows = _closed(db, moment, moment - ABANDONED_AFTER, only)
    found = (
        ClosedYear(YearId(course, year), closes or last + ABANDONED_AFTER, first, bool(closes))
        for course, year, closes, first, last in rows
    )
    return sorted(found, key=lambda each: (each.closes_at, each.name))


@prepared
def _closed(moment: datetime, quiet_since: datetime, only: YearId | None) -> sa.Executable:
    years = tables.years.c
    last_stored = sa.func.coalesce(years.last_stored, years.first_stored)
    holds_rows = (
        sa.exists().where(table.c.course == years.course, table.c.year == years.year)
        for table in BY_YEAR
    )
    abandoned = sa.and_(
        years.closes_at.is_(None),
        ~of_year(tables.years, EVERY_YEAR),
        last_stored <= quiet_since,
        sa.or_(years.events > 0, *holds_rows),
    )
    query = sa.select(years.course, years.year, years.closes_at, years.first_stored, last_stored)
    query = query.where(years.anonymised_at.is_(None), sa.or_(years.closes_at <= moment, abandoned))
    return query.where(of_year(tables.years, only)) if only else query
