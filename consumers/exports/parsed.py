"""Gradebooks, logs and lists of participants, as each platform's reader gives them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from consumers.common.options import DateOrder
from consumers.files.source_file import SourceFile
from consumers.tables import Chunk
from trustcast.arrays import Ints
from trustcast.events.batch import Refusal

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
class Gradebook:
    file: SourceFile
    people: pd.DataFrame  # PERSON, `suspended` and `row`
    items: list[GradeItem]
    known_by: tuple[str, ...]  # what identifies a learner unless the course file says, best first
    exported_at: datetime | None = None  # with no zone, on the course's clock
    complete: bool = True  # it lists everyone who is enrolled
    mark_per_row: bool = False
    ignored: Counter[str] = field(default_factory=Counter)


@dataclass
class ActivityLog:
    """A row for each click: `row`, `time`, `name`, `user`, `course`, `context` and `action`, and
    the `other_name` and `other_user` of whoever it was done to."""

    source: str
    rows: pd.DataFrame
    date_order: DateOrder | None
    ignored: Counter[str] = field(default_factory=Counter)
    refused: list[Refusal] = field(default_factory=list)


@dataclass
class Participants:
    """Everyone in a course, teachers included."""

    file: SourceFile
    people: pd.DataFrame
    ignored: Counter[str]


Export = Gradebook | ActivityLog | Participants


def people_of(chunk: Chunk, **columns: pa.Array) -> pd.DataFrame:
    fields = {name: chunk.ids(name).cast(pa.string()) for name in PERSON} | columns
    frame = pa.table({"suspended": chunk.text("suspended").is_valid(), "row": chunk.rows} | fields)
    return pd.DataFrame(frame.to_pandas())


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
