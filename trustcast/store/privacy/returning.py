"""Learners who were erased under an alias or their own id, recognised when they come as the other.

A name is no proof, so their id is refused in one year only, and not once a log there gives it
another account.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import sqlalchemy as sa

from trustcast.arrays import Flags
from trustcast.events.batch import LoggedAccount, YearId
from trustcast.events.by_year import EventsByYear
from trustcast.events.ids import MOODLE_ALIAS
from trustcast.events.values import truths
from trustcast.folding import folded
from trustcast.state.admission import of_types
from trustcast.store.events import blocks
from trustcast.store.moodle import members
from trustcast.store.privacy import aliases, anonymised
from trustcast.store.privacy.aliases import clue
from trustcast.store.privacy.tombstones import Tombstones, stated_learner

REFUSED = (
    "its learner was erased under another id. If this is a namesake, import the log too, "
    "and say whose both accounts are under [moodle_ids] in the course file"
)
_ANYONE = clue("returned", "")  # until it is kept, no event's learner needs a second hash


class Returning:
    """For one write. Whom it recognises, every later write knows by their id."""

    def __init__(self, db: sa.Connection, erased: Tombstones) -> None:
        self._db, self._erased = db, erased
        self._found: set[tuple[YearId, str]] = set()

    def __bool__(self) -> bool:
        return bool(self._erased) and _ANYONE in self._erased

    def has(self, year: YearId, learner: str) -> bool:
        if (year, learner) in self._found:
            return True
        is_known = clue("returned", *year, learner) in self._erased
        return is_known and not aliases.has_account(self._db, year, learner)

    def rows_in(self, events: EventsByYear) -> Flags:
        """Which events are about them."""
        learners = pa.concat_arrays(
            [table["learner"].cast(pa.string()).combine_chunks() for table in events.tables]
        )
        ids = learners.dictionary_encode(null_encoding="encode")
        codes, pairs = pd.factorize(ids.indices.to_numpy() * np.int64(len(events)) + events.owners)
        years = map(events.names.__getitem__, (pairs % len(events)).tolist())
        whose = zip(years, ids.dictionary.take(pairs // len(events)).to_pylist(), strict=True)
        theirs = [bool(learner) and self.has(year, learner) for year, learner in whose]
        return np.asarray(np.array(theirs, bool)[codes])

    def named_in(self, payload: bytes) -> bool:
        if not self or not (learner := stated_learner(payload)):
            return False
        if year := anonymised.stated_year(payload):
            return self.has(year, learner)
        return any(learner == each for _, each in self._found)

    def note_accounts(self, accounts: Collection[LoggedAccount], years: Iterable[YearId]) -> None:
        """Recognise those with an erased account, and keep the others' accounts in these years."""
        accounts = [each for each in accounts if each.learner not in self._erased]
        for year, alias, learner, name, _ in accounts:
            was_placed = learner == alias and self._had_own_id(year, alias, name)
            if was_placed or clue(alias, name) in self._erased:
                self._add(year, learner)
        others = [each for each in accounts if (each.year, each.learner) not in self._found]
        aliases.note(self._db, others, years)

    def note_enrolments(self, events: EventsByYear) -> None:
        """Recognise newcomers who have an erased name, with its year or its Moodle user id."""
        alike = defaultdict[YearId, set[str]](set)
        for year, learner, name in _named(events) if self._erased else ():
            clues = (clue(*year, folded(name)), clue(MOODLE_ALIAS + learner, folded(name)))
            if any(each in self._erased for each in clues) and learner not in self._erased:
                alike[year].add(learner)
        for year, learners in alike.items():
            enrolled = of_types(blocks.records(self._db, year), "enrolment")["learner"]
            for learner in learners.difference(enrolled.to_pylist()):
                if not aliases.has_account(self._db, year, learner):
                    self._add(year, learner)

    def _had_own_id(self, year: YearId, alias: str, name: str) -> bool:
        """Whether someone whom only a log shows was erased as a sync or a gradebook knew them."""
        if members.alias(alias.removeprefix(MOODLE_ALIAS)) in self._erased:
            return True
        has_name = clue("unlogged", *year, name) in self._erased
        return has_name and not aliases.has_account(self._db, year, alias)

    def _add(self, year: YearId, learner: str) -> None:
        self._found.add((year, learner))
        self._erased.add(_ANYONE, clue("returned", *year, learner))


def _named(events: EventsByYear) -> Iterable[tuple[YearId, str, str]]:
    """Only an enrolment has a name."""
    rows = np.flatnonzero(truths(events.records["name"].is_valid()))
    years = map(events.names.__getitem__, events.owners[rows].tolist())
    learners, names = (events.records[each].take(rows).to_pylist() for each in ("learner", "name"))
    return zip(years, learners, names, strict=True)
