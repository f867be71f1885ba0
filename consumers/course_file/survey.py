"""What some exports show of their course, with no course file to read them by."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

import pandas as pd

from consumers import tables
from consumers.course_file import table_guess
from consumers.course_file.draft import Undecided
from consumers.course_file.schema import TableMapping
from consumers.exports import formats, logs, mapped
from consumers.exports.mapped import MappedTable
from consumers.exports.parsed import ActivityLog, DateHints, GradebookExport
from consumers.files import json_files
from consumers.files.source_file import SourceFile, UnknownFormatError
from consumers.moodle import gradebook as moodle_gradebook
from consumers.streams import messages
from consumers.streams.statement import MALFORMED, Action, AssessmentRef, RefusedError
from consumers.streams.years import ANY_COURSE
from consumers.tables import Chunk, Table, events, predictions
from consumers.tables.dates import AmbiguousDatesError
from trustcast import headings, limits
from trustcast.errors import InputError
from trustcast.events import values
from trustcast.events.batch import Batch


@dataclass
class CourseActivity:
    """What was done in one of the platform's courses."""

    title: str | None = None
    active: set[tuple[date, str]] = field(default_factory=set)  # who, on which day
    staff: set[str] = field(default_factory=set)
    handed_in: defaultdict[str, dict[str, date]] = field(default_factory=lambda: defaultdict(dict))
    marked: dict[str, tuple[AssessmentRef, float | None]] = field(
        default_factory=dict
    )  # with its maximum


class Survey:
    def __init__(
        self, given: Sequence[SourceFile], hints: DateHints, platform_id: str | None
    ) -> None:
        self.books: list[GradebookExport] = []
        self.logs: list[ActivityLog] = []
        self.mappings: list[table_guess.Entry] = []
        self.hints, self.platform_id = hints, platform_id
        self.streams: defaultdict[str, CourseActivity] = defaultdict(CourseActivity)
        self.seen = CourseActivity()
        undecided = [file for file in given if file.holds_data and not self._attempt(file)]
        for file in undecided:  # another file may have shown the order of day and month
            self._read(file)
        if self.streams:
            self._choose_stream()
        if not (self.books or self.logs or self.mappings or self.streams):
            raise InputError("There is no gradebook, log, table, xAPI or Caliper in these files")

    def _attempt(self, file: SourceFile) -> bool:
        with suppress(AmbiguousDatesError):
            self._read(file)
            return True
        return False

    def _read(self, file: SourceFile) -> None:
        if json_files.recognises(file):
            return self._read_stream(file)
        try:
            found = formats.tables_in(file, ())
        except UnknownFormatError:
            wanted = "a known export, nor a table with a column such as 'Learner' or 'Student ID'"
            found = [(table, mapped) for table in tables.find(file, table_guess.is_header, wanted)]
        for table, kind in found:
            if kind is mapped or (kind is moodle_gradebook and _has_own_ids(table.header)):
                self._read_mapped(table)
            elif kind not in (events, predictions):
                export = kind.read(table, self.hints)
                if isinstance(export, ActivityLog):
                    self._read_log(export)
                elif isinstance(export, GradebookExport):
                    self.books.append(export)
        return None

    def _read_mapped(self, table: Table) -> None:
        entries = table_guess.guess(table)
        decided = [e for e in entries if not any(isinstance(v, Undecided) for v in e.values())]
        mappings = [TableMapping.model_validate(each) for each in decided]
        for mapping in mappings:
            for chunk in self._dated_rows(MappedTable(table, mapping, mappings)):
                times = values.time(chunk["time"])[0].to_pandas()
                self._note_activity(times, chunk.text("learner").to_pandas())
        self.mappings += [each for each in entries if each not in self.mappings]

    def _dated_rows(self, entry: MappedTable) -> Iterable[Chunk]:
        if entry.mapping.type != "mark":
            return entry.rows(self.hints, Batch()) if entry.mapping.time else ()
        self.books.append(entry.gradebook(self.hints))
        return [item.marks for item in self.books[-1].items if entry.mapping.time]

    def _read_log(self, log: ActivityLog) -> None:
        logs.of_course(log, (self.platform_id,) if self.platform_id else ())
        self.logs.append(log)
        self.hints = self.hints._replace(date_order=log.date_order or self.hints.date_order)
        rows, staff = log.rows, set(logs.teachers(log).name.dropna())
        self.seen.staff |= staff
        learners = rows[~rows.name.isin(staff)]
        self._note_activity(learners.time, learners.name)
        work = learners[learners.action.isin(["submitted", "attempted"])].dropna(subset="context")
        for context, name, time in work[["context", "name", "time"]].itertuples(index=False):
            self.seen.handed_in[context][name] = time.date()
        pages = rows.context.dropna().value_counts().index
        titles = [
            p.partition(":") for p in pages if tables.key(p).startswith(("cours", "curso", "kurs"))
        ]
        self.seen.title = self.seen.title or next((title.strip() for *_, title in titles), None)

    def _note_activity(self, times: "pd.Series[pd.Timestamp]", who: "pd.Series[str]") -> None:
        pairs = pd.DataFrame({"day": times.dt.floor("D"), "who": who}).dropna().drop_duplicates()
        pairs = pairs[pairs.day.dt.year.between(limits.FIRST_YEAR, limits.LAST_YEAR)]
        self.seen.active.update(zip(pairs.day.dt.date, pairs.who, strict=True))

    def _read_stream(self, file: SourceFile) -> None:
        for some, place in json_files.messages(file):
            for statement in messages.statements(some, place):
                with suppress(RefusedError, *MALFORMED):
                    if statement.action.kind != "voiding":
                        self._note_statement(
                            statement.person.id, statement.action, statement.dated()[1]
                        )

    def _note_statement(self, person: str, action: Action, day: date) -> None:
        seen = self.streams[action.courses[0] if action.courses else ANY_COURSE]
        seen.title = seen.title or (action.course_title and action.course_title.strip())
        if action.kind == "teaching":
            seen.staff.add(person)
        if action.instructor and action.instructor != person:
            seen.staff.add(action.instructor)
        if action.kind in ("activity", "submission", "mark"):
            seen.active.add((day, person))
        if (assessment := action.assessment) and not assessment.is_part:
            handed_in = seen.handed_in[assessment.id]
            handed_in[person] = min(day, handed_in.get(person, day))
            if action.kind == "mark" or assessment.id not in seen.marked:
                seen.marked[assessment.id] = assessment, action.out_of

    def _choose_stream(self) -> None:
        sizes = Counter({name: len(seen.active) for name, seen in self.streams.items()})
        if len(sizes) > 1:
            del sizes[ANY_COURSE]
        if self.platform_id not in sizes and (self.platform_id or len(sizes) > 1):
            listed = "".join(f"\n  {name}" for name, _ in sizes.most_common(20))
            raise InputError(
                f"Choose one of the courses in these files with --platform-id:{listed}"
            )
        self.platform_id = self.platform_id or min(sizes)
        own = self.streams[self.platform_id]
        self.seen.title, self.seen.marked = own.title or self.seen.title, own.marked
        self.seen.active |= {(day, who) for day, who in own.active if who not in own.staff}
        self.seen.staff |= own.staff
        self.seen.handed_in.update(own.handed_in)


def _has_own_ids(header: list[str]) -> bool:
    """A school's own table can have first and last names too."""
    has_ids = any(headings.is_known(each, "learner") for each in header)
    return has_ids and not moodle_gradebook.is_certain(header)
