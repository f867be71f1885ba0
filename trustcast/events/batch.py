"""Checked events, sorted by course and year, beside what was refused or ignored."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

TIME = pa.timestamp("us")
# `key` is a hash of the id. `time` is in UTC or, where `local`, on the course's wall clock.
_TIMED = [("key", pa.uint64()), ("time", TIME), ("local", pa.bool_()), ("received", TIME)]
_LABEL = pa.dictionary(pa.int32(), pa.string())
CLICKS = pa.schema([*_TIMED, ("learner", _LABEL), ("kind", _LABEL), ("count", pa.int32())])

TEXTS = (
    "assessment", "kind", "title", "group", "name", "email", "target", "start", "due", "result",
)  # fmt: skip
NUMBERS = ("score", "out_of", "average", "weight", "due_day", "count", "days")
FLAGS = ("excused", "cancelled")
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


class Events(NamedTuple):
    """One year's events: plain clicks, which are most of them, and all the others."""

    clicks: pa.Table = CLICKS.empty_table()
    records: pa.Table = RECORDS.empty_table()

    @property
    def size(self) -> int:
        return int(self.clicks.num_rows + self.records.num_rows)


class Refusal(NamedTuple):
    place: str  # "marks.csv, row 12"
    reason: str  # holds no value from the event, so that it can be logged and counted
    payload: bytes  # the event as JSON, or the message as it came


@dataclass
class Batch:
    years: dict[YearId, Events] = field(default_factory=dict)
    refused: list[Refusal] = field(default_factory=list)
    ignored: Counter[str] = field(default_factory=Counter)  # rightly not events, by reason

    @property
    def size(self) -> int:
        return sum(events.size for events in self.years.values())
