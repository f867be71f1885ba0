"""A school's own table of marks or activity, read through the course file's `[[tables]]`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from consumers.course_file.schema import CourseFile, TableMapping
from consumers.exports import item_headings
from consumers.exports.parsed import (
    NO_LEARNER,
    DateHints,
    GradebookExport,
    GradeItem,
    people_of,
    time_in_name,
)
from consumers.files.source_file import SourceFile
from consumers.tables import Chunk, Table, events, key
from consumers.tables.dates import DateParser
from trustcast import headings
from trustcast.arrays import Flags
from trustcast.errors import InputError
from trustcast.events import values
from trustcast.events.batch import Batch
from trustcast.events.values import truths
from trustcast.folding import folded

FILTERED = "the course file's `only` leaves the row out"
# In a table that several entries read, a row has no such event where these cells are empty.
_DEFINING_FIELDS = {
    "outcome": ["average", "result"],
    "withdrawal": ["time"],
    "submission": ["time"],
}


def fits(mapping: TableMapping, file: SourceFile, header: Sequence[str]) -> bool:
    if mapping.file and not file.where.match(mapping.file):
        return False
    return all(headings.find(header, [each]) for each in mapping.all_headings)


def entries_for(table: Table, course_file: CourseFile) -> list["MappedTable"]:
    """Every entry that fits the table, except those that another entry shows to be for others."""
    fitting = [m for m in course_file.tables if fits(m, table.file, table.header)]
    chosen: list[TableMapping] = []
    for mapping in sorted(fitting, key=lambda each: (not each.file, -len(each.headings))):
        if not any(_repeats(mapping, each) for each in chosen):
            chosen.append(mapping)
    chosen = [
        mapping
        for mapping in chosen
        if not _gives_way(mapping, [each for each in chosen if each != mapping], table, course_file)
    ]
    for at, one in enumerate(chosen):
        for other in chosen[:at]:
            if _conflict(one, other):
                raise InputError(
                    f"{table.name} fits two [[tables]] entries alike, of type {other.type} and "
                    f'{one.type}. Give each its file, as in file = "{table.file.where.name}"'
                )
    return [MappedTable(table, mapping, chosen) for mapping in chosen]


def _repeats(mapping: TableMapping, other: TableMapping) -> bool:
    """Whether it would give the same events again, by another column of ids or of times."""
    if (mapping.type, mapping.only, mapping.is_wide) != (other.type, other.only, other.is_wide):
        return False
    own = mapping.headings.keys() & {"assessment", "score", "count", "average", "result"}
    return all(key(mapping.headings[name]) == key(other.headings.get(name, "")) for name in own)


def _gives_way(
    mapping: TableMapping, others: list[TableMapping], table: Table, course_file: CourseFile
) -> bool:
    if mapping.file or not others:
        return False
    if mapping.is_wide and any(not each.is_wide for each in others):
        left = _unnamed(table, [mapping, *others]).values()
        items = [item_headings.parse(heading) for heading in left]
        if course_file.assessments:
            return not any(course_file.assessment(None, *item.names) for item in items)
        per_learner = all(each.type in ("enrolment", "withdrawal", "outcome") for each in others)
        return not per_learner or all(item.left_out for item in items)
    if mapping.only:
        others = [each for each in others if each.only == mapping.only]
    if mapping.type == "enrolment" and any(each.type == "activity" for each in others):
        return True  # a log also names staff: `enrols` says if it enrols
    # An entry for marks by column may itself give way, so only its like gives way to it.
    return any(
        _keys(mapping) < _keys(each) and (mapping.is_wide or not each.is_wide) for each in others
    )


def _conflict(one: TableMapping, other: TableMapping) -> bool:
    if (one.file and other.file) or one.only != other.only or one.is_wide != other.is_wide:
        return False
    return _keys(one) == _keys(other)


def _keys(mapping: TableMapping) -> set[str]:
    return set(map(key, mapping.headings.values()))


def _unnamed(table: Table, mappings: Sequence[TableMapping]) -> dict[int, str]:
    """The columns that none of the entries names, by position."""
    wanted = {each: [each] for mapping in mappings for each in mapping.all_headings}
    named = set(table.columns(wanted).values())
    return {at: name for at, name in enumerate(table.header) if name and at not in named}


@dataclass(frozen=True)
class MappedTable:
    table: Table
    mapping: TableMapping
    entries: Sequence[TableMapping]  # all that read this table

    def gradebook(self, hints: DateHints) -> GradebookExport:
        """Marks, one to a row; or, where no column names the assessment, one column for each."""
        table, mapping, named = self.table, self.mapping, self._positions()
        wide = self._mark_columns()
        if mapping.assessment and not mapping.score:
            raise InputError(f"{table.name}: its [[tables]] entry names no column for `score`")
        ignored: Counter[str] = Counter()
        every = table.whole(named | {str(at): at for at in wide})
        chosen = self._chosen(every, ignored)
        chunk = every.take(chosen & truths(every.text("learner").is_valid()))
        ignored[NO_LEARNER] += int(chosen.sum()) - len(chunk)
        if mapping.time:
            dates = DateParser(table, {"time": named["time"]}, *hints)
            chunk = chunk.beside({"time": dates.iso(chunk, "time")})
        items = [_by_column(chunk, str(at), heading) for at, heading in wide.items()]
        return GradebookExport(
            table.file,
            people_of(chunk, platform=chunk.ids("learner").cast(pa.string())),
            items if mapping.is_wide else list(_by_assessment(chunk)),
            ("platform",),
            time_in_name(table.file),
            complete=False,
            mark_per_row=not mapping.is_wide,
            ignored=ignored,
        )

    def rows(self, hints: DateHints, skipped: Batch) -> Iterator[Chunk]:
        """Any other table, with a column for each field of its events."""
        ragged = skipped.refused if self.mapping == self.entries[0] else []
        needed = [["count"]] * bool(self.mapping.count)
        if self.entries[1:] and self.mapping.type in _DEFINING_FIELDS:
            needed.append(_DEFINING_FIELDS[self.mapping.type])
        for chunk, raw in events.fields(self.table, self._positions(), ragged, *hints):
            chosen = self._chosen(chunk, skipped.ignored)
            for names in filter(None, ([n for n in group if n in raw] for group in needed)):
                present = np.logical_or.reduce([truths(chunk.text(n).is_valid()) for n in names])
                what = (
                    f"no {self.mapping.headings[names[0]]!r}" if names != ["count"] else "no count"
                )
                skipped.ignored[f"the row has {what}"] += int((chosen & ~present).sum())
                chosen &= present
            yield chunk.beside(raw).take(chosen)

    def _positions(self) -> dict[str, int]:
        filters = {f"only {heading}": heading for each in self.entries for heading in each.only}
        wanted = self.mapping.headings | filters
        return self.table.columns({name: [heading] for name, heading in wanted.items()})

    def _mark_columns(self) -> dict[int, str]:
        columns = _unnamed(self.table, self.entries) if self.mapping.is_wide else {}
        for name, times in Counter(map(folded, columns.values())).items():
            if times > 1:
                raise InputError(f"{self.table.name} has two columns named {name}")
        return columns

    def _chosen(self, chunk: Chunk, ignored: Counter[str]) -> Flags:
        """This entry's rows. Those that no entry keeps are counted, once."""
        kept = [_kept(chunk, each) for each in self.entries]
        if self.mapping == self.entries[0]:
            ignored[FILTERED] += int((~np.logical_or.reduce(kept)).sum())
        return kept[self.entries.index(self.mapping)]


def _kept(chunk: Chunk, mapping: TableMapping) -> Flags:
    kept = np.ones(len(chunk), bool)
    for heading, value in mapping.only.items():
        cells = pc.utf8_lower(chunk.text(f"only {heading}").cast(pa.string()))
        kept &= truths(pc.equal(cells, value.strip().lower()))
    return kept


def _by_column(chunk: Chunk, column: str, heading: str) -> GradeItem:
    names, maximum, left_out = item_headings.parse(heading)
    marks = chunk.beside({"score": chunk[column]})
    return GradeItem(names, None, None, np.arange(len(chunk)), marks, maximum, left_out)


def _by_assessment(chunk: Chunk) -> Iterator[GradeItem]:
    excused = truths(values.flag(pc.replace_substring_regex(
        chunk.text("excused").cast(pa.string()), "^t$", "true"  # as PostgreSQL writes it
    )))  # fmt: skip
    if excused.any():
        scores = chunk.text("score").cast(pa.string())
        chunk = chunk.beside({"score": pc.if_else(excused, "EX", scores)})
    names = pc.dictionary_encode(chunk.text("assessment"))
    chunk.require(names.is_valid(), "assessment", "names no assessment")
    spellings: dict[str, list[int]] = {}
    for code, name in enumerate(names.dictionary.to_pylist()):
        spellings.setdefault(folded(name), []).append(code)
    for codes in spellings.values():
        own = np.isin(names.indices.to_numpy(), codes)
        name = names.dictionary[codes[0]].as_py()
        yield GradeItem((name,), None, None, np.flatnonzero(own), chunk.take(own))
