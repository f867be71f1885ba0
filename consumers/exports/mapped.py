"""A school's own table of marks or activity, read through the course file's `[[tables]]`."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from consumers.common.people import folded
from consumers.course_file.schema import TableMapping
from consumers.exports.parsed import (
    NO_LEARNER,
    DateHints,
    Gradebook,
    GradeItem,
    people_of,
    time_in_name,
)
from consumers.tables import Chunk, Table, events, key
from consumers.tables.dates import DateParser
from trustcast import headings
from trustcast.arrays import Flags
from trustcast.errors import InputError
from trustcast.events.batch import Batch
from trustcast.events.values import truths

_FILTERED = "the course file's `only` leaves the row out"
_USUAL_HEADINGS = {
    "learner": (
        "learner", "learner_id", "student_id", "student_number", "user_id", "userid", "username",
        "id_number", "student", "user", "email",
    ),
    "time": ("time", "timestamp", "date", "day", "datetime", "timecreated", "graded_at"),
    "assessment": ("assessment", "assignment", "test", "quiz", "item", "task"),
    "score": ("score", "mark", "grade", "points", "result"),
    "out_of": ("out_of", "max", "maximum", "max_score", "max_points", "points_possible"),
    "count": ("count", "clicks", "views", "page_views", "times_viewed"),
    "name": ("name", "student_name", "full_name"),
}  # fmt: skip


def fits(columns: TableMapping, header: list[str]) -> bool:
    return all(
        headings.find(header, [heading]) for heading in (*columns.headings.values(), *columns.only)
    )


def guess(header: list[str]) -> TableMapping | None:
    """A mapping for a table whose columns have usual names."""
    by_key = {key(heading): heading.strip() for heading in header}
    found = {
        name: next(by_key[key(each)] for each in usual if key(each) in by_key)
        for name, usual in _USUAL_HEADINGS.items()
        if not by_key.keys().isdisjoint(map(key, usual))
    }
    if "learner" not in found or not all(each.isprintable() for each in found.values()):
        return None
    if "time" in found and "score" not in found:
        kept = {name: found[name] for name in found.keys() & {"learner", "time", "count"}}
        return TableMapping.model_validate({"type": "activity", **kept})
    long = {"assessment", "score"} <= found.keys()
    kept = {n: h for n, h in found.items() if n in ("learner", "name") or (long and n != "count")}
    return TableMapping.model_validate({"type": "mark", **kept})


def gradebook(table: Table, columns: TableMapping, hints: DateHints) -> Gradebook:
    """Marks, one to a row; or, where no column names the assessment, one column for each."""
    about = _positions(table, columns)
    wide = {} if columns.assessment else _others(table, about)
    if columns.assessment and not columns.score:
        raise InputError(f"{table.name}: its [[tables]] entry names no column for `score`")
    every = table.whole(about | {str(at): at for at in wide})
    chosen = _chosen(every, columns)
    chunk = every.take(chosen & truths(every.text("learner").is_valid()))
    if columns.time:
        chunk = chunk.beside(
            {"time": DateParser(table, {"time": about["time"]}, *hints).iso(chunk, "time")}
        )
    everyone = np.arange(len(chunk))
    items = [
        GradeItem((name,), None, None, everyone, chunk.beside({"score": chunk[str(at)]}))
        for at, name in wide.items()
    ]
    ignored = {_FILTERED: (~chosen).sum(), NO_LEARNER: chosen.sum() - len(chunk)}
    return Gradebook(
        table.file,
        people_of(chunk, platform=chunk.ids("learner").cast(pa.string())),
        items + list(_by_assessment(chunk) if columns.assessment else ()),
        ("platform",),
        time_in_name(table.file),
        complete=False,
        ignored=Counter({reason: int(count) for reason, count in ignored.items()}),
    )


def rows(table: Table, columns: TableMapping, hints: DateHints, skipped: Batch) -> Iterator[Chunk]:
    """Any other table, with a column for each field of its events."""
    for chunk, raw in events.fields(table, _positions(table, columns), skipped.refused, *hints):
        chosen = _chosen(chunk, columns)
        skipped.ignored[_FILTERED] += int((~chosen).sum())
        if columns.count:
            counted = truths(chunk.text("count").is_valid())
            skipped.ignored["the row has no count"] += int((chosen & ~counted).sum())
            chosen &= counted
        yield chunk.beside(raw).take(chosen)


def _positions(table: Table, columns: TableMapping) -> dict[str, int]:
    wanted = columns.headings | {f"only {heading}": heading for heading in columns.only}
    return table.columns({name: [heading] for name, heading in wanted.items()})


def _others(table: Table, about: dict[str, int]) -> dict[int, str]:
    others = {at: name for at, name in enumerate(table.header) if name and at not in about.values()}
    for name, times in Counter(map(folded, others.values())).items():
        if times > 1:
            raise InputError(f"{table.name} has two columns named {name}")
    return others


def _chosen(chunk: Chunk, columns: TableMapping) -> Flags:
    chosen = np.ones(len(chunk), bool)
    for heading, value in columns.only.items():
        cells = pc.utf8_lower(chunk.text(f"only {heading}").cast(pa.string()))
        chosen &= truths(pc.equal(cells, value.strip().lower()))
    return chosen


def _by_assessment(chunk: Chunk) -> Iterator[GradeItem]:
    names = pc.dictionary_encode(chunk.text("assessment"))
    chunk.require(names.is_valid(), "assessment", "names no assessment")
    spellings: dict[str, list[int]] = {}
    for code, name in enumerate(names.dictionary.to_pylist()):
        spellings.setdefault(folded(name), []).append(code)
    for codes in spellings.values():
        own = np.isin(names.indices.to_numpy(), codes)
        name = names.dictionary[codes[0]].as_py()
        yield GradeItem((name,), None, None, np.flatnonzero(own), chunk.take(own))
