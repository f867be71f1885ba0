"""Learners who were erased under an alias alone, recognised when they come under their own id.

A name is no proof, so their id is refused in one year only, and not once a log there gives it
another account.
"""

from collections.abc import Collection, Iterable

import pyarrow as pa
import sqlalchemy as sa

from trustcast.events.batch import LoggedAccount, YearId
from trustcast.events.ids import MOODLE_ALIAS
from trustcast.folding import folded
from trustcast.state.admission import of_types
from trustcast.store.events import blocks
from trustcast.store.moodle import members
from trustcast.store.privacy import aliases, anonymised
from trustcast.store.privacy.aliases import clue
from trustcast.store.privacy.tombstones import Tombstones, stated_learner

REFUSED = (
    "its learner was erased under a `moodle-` id. If this is a namesake, import the log too, "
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
            user = alias.removeprefix(MOODLE_ALIAS)
            was_synced = learner == alias and members.alias(user) in self._erased
            if was_synced or clue(alias, name) in self._erased:
                self._add(year, learner)
        others = [each for each in accounts if (each.year, each.learner) not in self._found]
        aliases.note(self._db, others, years)

    def note_enrolments(self, year: YearId, records: pa.Table) -> None:
        """Recognise newcomers who have an erased name, with its year or its Moodle user id."""
        alike = {
            learner
            for learner, name in (_named(records) if self._erased else ())
            if any(
                clue(*where, folded(name)) in self._erased
                for where in (year, [MOODLE_ALIAS + learner])
            )
            and learner not in self._erased
            and not aliases.has_account(self._db, year, learner)
        }
        if alike:
            enrolled = of_types(blocks.records(self._db, year), "enrolment")["learner"]
            for learner in alike.difference(enrolled.to_pylist()):
                self._add(year, learner)

    def _add(self, year: YearId, learner: str) -> None:
        self._found.add((year, learner))
        self._erased.add(_ANYONE, clue("returned", *year, learner))


def _named(records: pa.Table) -> Iterable[tuple[str, str]]:
    """Only an enrolment has a name."""
    if records["name"].null_count == len(records):
        return ()
    named = records.select(["learner", "name"]).drop_null()
    return zip(*(column.to_pylist() for column in named.columns), strict=True)
