"""Checked events, sorted by course and year, beside what was refused or ignored."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from trustcast import limits

TIME = pa.timestamp("us")
# `key` is a hash of the id. `time` is in UTC or, where `local`, on the course's wall clock.
_TIMED = [("key", pa.uint64()), ("time", TIME), ("local", pa.bool_()), ("received", TIME)]
_LABEL = pa.dictionary(pa.int32(), pa.string())
CLICKS = pa.schema([*_TIMED, ("learner", _LABEL), ("kind", _LABEL), ("count", pa.int32())])
# `classes` is a JSON array of names, in alphabetical order. `p0` is the probability of the first.
PROBABILITIES = tuple(f"p{number}" for number in range(limits.CLASSES))
PREDICTIONS = pa.schema(
    [
        *_TIMED,
        *[(name, _LABEL) for name in ("learner", "model", "classes")],
        ("week", pa.int32()),
        *[(name, pa.float64()) for name in PROBABILITIES],
    ]
)

TEXTS = (
    "assessment", "kind", "title", "group", "name", "email", "target", "start", "due", "result",
    "category", "parent", "aggregation", "formula", "hidden_until",
)  # fmt: skip
NUMBERS = (
    "score", "out_of", "average", "weight", "due_day", "count", "days", "minimum", "drop_lowest",
    "keep_highest",
)  # fmt: skip
FLAGS = ("excused", "cancelled", "extra_credit", "exclude_empty", "hidden", "override")
TIMES = ("time", "received", "start", "due", "hidden_until")
# `detail` is JSON: an enrolment's attributes, or the fields of a course event.
RECORDS = pa.schema(
    [
        *_TIMED,
        *[(name, pa.string()) for name in ("id", "type", "learner", *TEXTS, "detail")],
        *[(name, pa.float64()) for name in NUMBERS],
        *[(name, pa.bool_()) for name in FLAGS],
    ]
)


class YearId(NamedTuple):
    course: str
    year: str


# Where a retraction goes when its sender does not say which course its target is in.
EVERY_YEAR = YearId("*", "*")


def _empty(schema: pa.Schema) -> pa.Table:
    """`schema.empty_table()` would load pandas, which a reader of files may not need yet."""
    return pa.Table.from_arrays([pa.nulls(0, field.type) for field in schema], schema=schema)


class Events(NamedTuple):
    """One year's events: plain clicks and predictions, which are most of them, and the others."""

    clicks: pa.Table = _empty(CLICKS)
    records: pa.Table = _empty(RECORDS)
    predictions: pa.Table = _empty(PREDICTIONS)

    @property
    def size(self) -> int:
        return sum(map(len, self))


def sole_type(table: pa.Table) -> str | None:
    """The type of every event in a table of clicks or predictions. Records state their own."""
    if "type" in table.column_names:
        return None
    return "prediction" if "model" in table.column_names else "activity"


class Refusal(NamedTuple):
    place: str  # "marks.csv, row 12"
    reason: str  # holds no value from the event, so that it can be logged and counted
    payload: bytes  # the event as JSON, or the message as it came


class LoggedAccount(NamedTuple):
    """Whose an account in a platform's log is, in one year."""

    year: YearId
    alias: str  # the id that its owner is stored under where no gradebook lists them
    learner: str
    name: str  # folded
    guessed: bool = False  # from the name alone, in an import with no log


@dataclass
class Batch:
    years: Mapping[YearId, Events] = field(default_factory=dict)
    refused: list[Refusal] = field(default_factory=list)
    ignored: Counter[str] = field(default_factory=Counter)  # rightly not events, by reason
    accounts: list[LoggedAccount] = field(default_factory=list)  # only files have these

    @property
    def size(self) -> int:
        return sum(events.size for events in self.years.values())
