"""Calls with each learner's facts, for the screen, the CSV and the API alike."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import pandas as pd

from service.calls import reasons
from service.calls.viewer import Viewer
from trustcast.calls.selection import APART
from trustcast.events.batch import YearId
from trustcast.facts import LearnerFacts
from trustcast.store.calls import contacts
from trustcast.store.calls.entries import Entry
from trustcast.store.database import Connection
from trustcast.store.facts import reading
from trustcast.store.notes import Note
from trustcast.store.roster import Enrolment

SOMEONE_ELSE = "someone_else"  # the outcome of a call that the viewer may not read
_COLUMNS = [
    "course", "year", "week", "rank", "learner", "name", "email", "group", "kind", "reason",
    "risk_not_pass", "risk_leave", "doubt", "caller", "outcome", "follow_up",
]  # fmt: skip


@dataclass(frozen=True)
class CallRow:
    """With no viewer, as for a token that may read learners, every contact can be read."""

    entry: Entry
    facts: LearnerFacts | None
    viewer: Viewer | None

    @property
    def who(self) -> Enrolment:
        return self.entry.who

    @property
    def reasons(self) -> list[str]:
        return reasons.in_words(self.entry.risks, self.facts)

    @cached_property
    def contacts(self) -> list[Note]:
        viewer = self.viewer
        return [x for x in self.entry.contacts if not viewer or viewer.may_read(x, self.who)]

    @property
    def recorded(self) -> Note | None:
        return self.entry.settled_by if self.entry.settled_by in self.contacts else None

    @property
    def outcome(self) -> str | None:
        if self.recorded:
            return contacts.OUTCOMES[self.recorded.kind]
        return self.entry.outcome and SOMEONE_ELSE

    @property
    def earlier(self) -> Note | None:
        """The last contact before this week's list."""
        return next((x for x in self.contacts if x.at < self.entry.opened_at), None)

    @property
    def kind(self) -> str:
        """That a call went unanswered is told only to those who may read it."""
        hidden = self.entry.kind == "unanswered" and not self.earlier
        return "at_risk" if hidden else self.entry.kind

    @property
    def follow_up(self) -> date | None:
        return self.recorded.follow_up if self.recorded else None


def by_year(enrolments: Iterable[Enrolment]) -> dict[YearId, list[str]]:
    found = defaultdict(list)
    for each in enrolments:
        found[each.year].append(each.learner)
    return found


def with_facts(db: Connection, entries: Sequence[Entry], viewer: Viewer | None) -> list[CallRow]:
    facts = reading.in_years(db, by_year(entry.who for entry in entries))
    return [CallRow(x, facts.get((x.who.year, x.who.learner)), viewer) for x in entries]


def table(rows: Sequence[CallRow], callers: dict[str, str] | None = None) -> pd.DataFrame:
    """The calls by rank, then those listed apart, who have none. `callers` may be named."""
    calls = [row for row in rows if row.kind not in APART]
    cells = [_cells(row, rank, callers) for rank, row in enumerate(calls, 1)]
    cells += [_cells(row, None, callers) for row in rows if row.kind in APART]
    return pd.DataFrame(cells, columns=_COLUMNS).astype({"rank": "Int64"})


def _cells(row: CallRow, rank: int | None, callers: dict[str, str] | None) -> dict[str, Any]:
    entry = row.entry
    named = callers is None or entry.caller is None or entry.caller in callers
    return (row.who._asdict() | row.who.year._asdict() | entry.risks) | {
        "week": entry.week,
        "rank": rank,
        "kind": row.kind,
        "reason": "; ".join(row.reasons),
        "doubt": entry.doubt,
        "caller": entry.caller if named else SOMEONE_ELSE,
        "outcome": row.outcome,
        "follow_up": row.follow_up and row.follow_up.isoformat(),
    }
