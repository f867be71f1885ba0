"""Where the store holds something about some learners. Export and erasure both look here."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from trustcast.events import ids
from trustcast.events.batch import YearId
from trustcast.store import formats, tables
from trustcast.store.auth import sessions
from trustcast.store.events import blocks
from trustcast.store.privacy.names import Known, Names
from trustcast.store.privacy.tombstones import stated_learner
from trustcast.store.schema import of_year, of_years

# Tables with a `learner` column. The roster is first: see `store.roster`.
BY_LEARNER = (
    tables.roster,
    tables.notes,
    tables.calls,
    tables.advisees,
    tables.drafts,
    tables.consents,
    tables.links,
    tables.sessions,
    tables.launches,
    tables.learner_identities,
    tables.answers,
    tables.participants,
    tables.learner_facts,
    tables.moodle_learners,
    tables.logged_accounts,
)
SEARCHED = (
    tables.blocks,
    tables.run_artifacts,
    tables.superseded_predictions,
    tables.quarantine,
    tables.outbox,
    tables.acknowledgements,
    tables.access_lists,
)
_BYTES_AT_ONCE = 2**25
_LISTED = sa.select(*tables.roster.c["email", "name"])
_LISTED = _LISTED.where(tables.roster.c.learner.in_(sa.bindparam("learners"))).distinct()
_UNSENT = sa.select(tables.outbox).where(sessions.UNSENT_LINK)
Test = Callable[[pa.ChunkedArray], pa.Array]


class Packed(NamedTuple):
    """A block or an artifact, and which of its rows are the learners'."""

    source: sa.Table
    row: sa.Row[Any]
    table: pa.Table
    theirs: pa.Array

    @property
    def year(self) -> YearId:
        return YearId(self.row.course, self.row.year)


class Traces:
    """Go through `events` first: it finds their years, and the addresses that they have had.

    With `years`, only their blocks and artifacts are searched.
    """

    def __init__(
        self, db: sa.Connection, learners: Collection[str], years: Iterable[YearId] | None = None
    ) -> None:
        self._db, self._learners = db, set(learners)
        self.years = None if years is None else sorted(years)
        self._ids, self._with_events = pa.array(self._learners, pa.string()), set[YearId]()
        listed = db.execute(_LISTED, {"learners": list(self._learners)}).all()
        self.emails: set[str] = {email for email, _ in listed if email}
        self._names: set[str] = {name for _, name in listed if name}
        self.named = set[tuple[YearId, str, str]]()  # each id and name that a year's events give

    def events(self) -> Iterator[Packed]:
        """Their events, duplicates too, and then the retractions of those events."""
        keys: defaultdict[YearId, list[pa.Array]] = defaultdict(list)
        for block in self._blocks("learner", self._is_theirs, self._in_years(tables.blocks)):
            own = block.table.filter(block.theirs)
            keys[block.year] += own["key"].drop_null().chunks
            if block.row.part == "records":
                self.emails.update(pc.utf8_lower(own["email"]).drop_null().to_pylist())
                pairs = zip(own["learner"].to_pylist(), own["name"].to_pylist(), strict=True)
                self.named.update((block.year, learner, name) for learner, name in pairs if name)
            self._with_events.add(block.year)
            yield block
        for year, own_keys in keys.items():
            records = (of_year(tables.blocks, year), tables.blocks.c.part == "records")
            yield from self._blocks("target", _names_one_of(own_keys), *records)

    def artifacts(self) -> Iterator[Packed]:
        years = self._may_have_artifacts()
        for table in (tables.run_artifacts, tables.superseded_predictions):
            for year in years:
                for row in self._each_artifact(table, year):
                    stored = formats.ARTIFACTS[row.name]
                    theirs = _rows_where(stored.unpack(row.data, ["learner"]), self._is_theirs)
                    if theirs is not None:
                        yield Packed(table, row, stored.unpack(row.data), theirs)

    def in_table(self, table: sa.Table) -> sa.ColumnElement[bool]:
        """The condition for their rows in a table of BY_LEARNER."""
        return rows_of(table, self._learners, self.emails)

    def quarantined(self) -> list[tuple[sa.Row[Any], str | None]]:
        """What was refused and may be theirs, each with its learner if it is one event."""
        names = {*self._learners, *self.emails}
        spelt = names | {json.dumps(name)[1:-1] for name in names}
        either = "|".join(map(re.escape, spelt))
        whole_word = re.compile(rf"(?<![\w.@+-])({either})(?![\w@+-]|\.\w)", re.IGNORECASE)
        found = []
        for row in self._db.execute(sa.select(tables.quarantine).execution_options(yield_per=200)):
            stated, text = stated_learner(row.payload), row.payload.decode(errors="replace")
            if stated in self._learners if stated else whole_word.search(text):
                found.append((row, stated))
        return found

    def names(self) -> Names:
        """What free text may call them. It does not tell them apart."""
        names = self._names | {name for *_, name in self.named}
        named = [Known("", name) for name in names] + [Known("", email=x) for x in self.emails]
        return Names([*map(Known, self._learners), *named])

    def unsent_mail(self) -> list[sa.Row[Any]]:
        """Learners are sent nothing but links, and a sent e-mail keeps no address."""
        waiting = self._db.execute(_UNSENT)
        return [mail for mail in waiting if self.emails.intersection(mail.recipients)]

    def _may_have_artifacts(self) -> list[YearId]:
        """A year's runs know only the learners of its events, unless events have since been taken
        out, or the runs are a saved replay.
        """
        if self.years is not None:
            return self.years
        runs, query = tables.runs, sa.select(*tables.years.c["course", "year", "rewritten"])
        replays = sa.select(*runs.c["course", "year"]).filter_by(origin="replay").distinct()
        wanted = self._with_events | set(map(YearId._make, self._db.execute(replays)))
        rewritten = {YearId(course, year): at for course, year, at in self._db.execute(query)}
        return sorted(name for name, at in rewritten.items() if at or name in wanted)

    def _each_artifact(self, table: sa.Table, year: YearId) -> Iterator[sa.Row[Any]]:
        """A few weeks at a time, so that a large year's are not all in memory."""
        own = of_year(table, year)
        sizes = sa.select(table.c.week, sa.func.sum(sa.func.length(table.c.data))).where(own)
        weeks = self._db.execute(sizes.group_by(table.c.week).order_by(table.c.week)).all()
        at_once = max(_BYTES_AT_ONCE // max((size for _, size in weeks), default=1), 1)
        for first in range(0, len(weeks), at_once):
            some = table.c.week.in_([week for week, _ in weeks[first : first + at_once]])
            query = sa.select(table).where(own, some).order_by(*table.primary_key)
            yield from self._db.execute(query).all()

    def _in_years(self, table: sa.Table) -> sa.ColumnElement[bool]:
        return sa.true() if self.years is None else of_years(table, self.years)

    def _is_theirs(self, learners: pa.ChunkedArray) -> pa.Array:
        return pc.is_in(learners.cast(pa.string()), self._ids)

    def _blocks(self, column: str, test: Test, *which: sa.ColumnElement[bool]) -> Iterator[Packed]:
        for row in blocks.each(self._db, *which):
            theirs = _rows_where(formats.BLOCKS[row.part].unpack(row.data, [column]), test)
            if theirs is not None:
                yield Packed(tables.blocks, row, blocks.table_of(row), theirs)


def rows_of(table: sa.Table, learners: Any, emails: Any) -> sa.ColumnElement[bool]:
    """In a table of BY_LEARNER. The ids and the addresses are collections, or parameters."""
    by_id = table.c.learner.in_(learners)
    return sa.or_(by_id, table.c.email.in_(emails)) if "digest" in table.c else by_id


def _rows_where(table: pa.Table, test: Test) -> pa.Array | None:
    """Which rows of a table of at most one column pass the test, unless none does."""
    passing = test(table.column(0)) if table.num_columns else None
    return passing if passing is not None and pc.any(passing).as_py() else None


def _names_one_of(keys: list[pa.Array]) -> Test:
    wanted = pa.chunked_array(keys, pa.uint64())
    return lambda targets: pc.is_in(ids.keys(targets.combine_chunks()), wanted)
