"""Gradebooks, logs and lists of participants, as each platform's reader gives them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from consumers.common.options import DateOrder
from consumers.files.source_file import SourceFile
from consumers.tables import Chunk
from trustcast.arrays import Flags, Ints
from trustcast.events.batch import Refusal
from trustcast.events.values import truths

NO_LEARNER = "the row names no learner"
PERSON = ("platform", "id_number", "email", "name", "group")
_IN_NAME = re.compile(r"(?<!\d)20\d\d-\d\d-\d\dT\d{4}")


class DateHints(NamedTuple):
    date_order: DateOrder | None = None
    around: date | None = None  # the middle of the year, for dates that do not name theirs


class GradeItem(NamedTuple):
    """The marks of one assessment."""

    names: tuple[str, ...]  # what a course file may call it, best first
    id: str | None
    out_of: float | None
    who: Ints  # each mark's position among the gradebook's people
    marks: Chunk  # `score`; and `percent`, `out_of` and `time` where the export has them
    heading_out_of: float | None = None  # the course file's maximum overrides this one
    left_out: str | None = None  # why it is no assessment, unless the course file lists it


@dataclass
class GradebookExport:
    file: SourceFile
    people: pd.DataFrame  # PERSON, `suspended` and `row`
    items: list[GradeItem]
    known_by: tuple[str, ...]  # what identifies a learner unless the course file says, best first
    exported_at: datetime | None = None  # with no zone, on the course's clock
    complete: bool = True  # it lists everyone who is enrolled
    total: GradeItem | None = None  # the platform's own, of the course
    totals_first: bool = False  # each total is before its parts
    lists_suspended: bool = False
    mark_per_row: bool = False
    ignored: Counter[str] = field(default_factory=Counter)

    @property
    def has_total_percentage(self) -> bool:
        return bool(self.total and "percent" in self.total.marks.cells.column_names)


@dataclass
class ActivityLog:
    """`rows` are clicks: `row`, `time`, `name`, `user`, `course`, `context`, `action`, and the
    `other_name` of whoever it was done to.

    `actions` are the rows that have an `action`, clicks or not. They also have `other_user`, and
    the `role`, `item`, `item_type` and `item_name` that their descriptions give.
    """

    source: str
    rows: pd.DataFrame
    actions: pd.DataFrame
    date_order: DateOrder | None
    ignored: Counter[str] = field(default_factory=Counter)
    refused: list[Refusal] = field(default_factory=list)


@dataclass
class Participants:
    """Everyone in a course, teachers included."""

    file: SourceFile
    people: pd.DataFrame
    ignored: Counter[str]


Export = GradebookExport | ActivityLog | Participants


def people_of(chunk: Chunk, **columns: pa.Array) -> pd.DataFrame:
    fields = {name: chunk.ids(name).cast(pa.string()) for name in PERSON} | columns
    frame = pa.table({"suspended": chunk.text("suspended").is_valid(), "row": chunk.rows} | fields)
    return pd.DataFrame(frame.to_pandas())


def among(ids: "pd.Series[str]", others: "pd.Series[str]") -> Flags:
    """As `isin`, which makes a Python object of each of the others."""
    return truths(pc.is_in(pa.array(ids, pa.large_string()), pa.array(others, pa.large_string())))


def time_in_name(file: SourceFile) -> datetime | None:
    """Canvas names a file after the time of export, and a school can do so for any other."""
    found = _IN_NAME.search(file.where.name)
    try:
        return datetime.fromisoformat(found[0]) if found else None
    except ValueError:
        return None


def numbered(names: Iterable[str]) -> Iterator[str]:
    """
    >>> list(numbered(["Quiz", "Essay", "Quiz"]))
    ['Quiz', 'Essay', 'Quiz #2']
    """
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        yield name + f" #{seen[name]}" * (seen[name] > 1)


def some(names: list[str]) -> str:
    """The first few, for a message."""
    return ", ".join(map(repr, names[:8])) + ", ..." * (len(names) > 8)
