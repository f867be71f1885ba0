"""The exports of one year, read together."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from functools import partial

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from consumers.common import people
from consumers.common.implied import Implied
from consumers.common.options import ReadingOptions
from consumers.course_file.schema import CourseFile, TableMapping
from consumers.exports import (
    enrolments,
    groups,
    leavers,
    logs,
    mapped,
    marks,
    overlap,
    roster,
    undated,
)
from consumers.exports.estimates import TimingAt
from consumers.exports.formats import TableFormat
from consumers.exports.mapped import MappedTable
from consumers.exports.mark_timing import MarkTiming
from consumers.exports.parsed import (
    ActivityLog,
    DateHints,
    Export,
    GradebookExport,
    Participants,
    among,
)
from consumers.exports.totals import outcomes
from consumers.exports.validation import checked_chunk, in_utc
from consumers.exports.versions import SAME_EXPORT, Versions
from consumers.tables import Chunk, Table
from trustcast.errors import InputError
from trustcast.events.batch import Batch, Events
from trustcast.events.ids import MOODLE_ALIAS, Numbering

_YEAR_WEEKS = 50  # in a longer course, a date with no year could be in either of two


class ExportReader:
    def __init__(
        self,
        course_file: CourseFile,
        options: ReadingOptions,
        versions: Versions,
        implied: Implied,
        now: datetime,
    ) -> None:
        self._course_file, self._options = course_file, options
        self._versions, self._implied, self._now = versions, implied, now
        middle = course_file.start + (course_file.end - course_file.start) / 2
        self._hints = DateHints(
            course_file.date_order or options.date_order,
            middle if course_file.weeks <= _YEAR_WEEKS else None,
        )
        stored = versions.stored_learners()
        self._rosters = [stored[~stored.learner.str.startswith(MOODLE_ALIAS)]]
        self._stored_learners = set(self._rosters[0].learner.tolist())

    def events(self, found: Sequence[tuple[Table, TableFormat]]) -> Iterator[Batch]:
        exports: list[Export] = []
        for table, kind in found:
            if kind is not mapped:
                exports.append(kind.read(table, self._hints))
            for entry in mapped.entries_for(table, self._course_file) if kind is mapped else ():
                if entry.mapping.type == "mark":
                    exports.append(entry.gradebook(self._hints))
                else:
                    yield from self._mapped(entry)
        books = self._in_order([each for each in exports if isinstance(each, GradebookExport)])
        rosters = [self._roster(book) for _, book in books]
        logged = [each for each in exports if isinstance(each, ActivityLog)]
        names = roster.NameIndex(self._course_file, [*self._rosters, *rosters] if logged else [])
        unlisted = leavers.Leavers(self._course_file, self._versions, books, rosters)
        facts = self._attribute(logged, names, unlisted)
        for log, own in zip(logged, facts, strict=True):
            yield from map(Numbering(), logs.events(log, own, self._course_file))
        yield from unlisted.retractions()
        yield from self._gradebooks(books, rosters, logs.evidence(logged, facts, self._course_file))
        yield from unlisted.events()
        yield Batch(accounts=unlisted.accounts(logged))
        lists = [each for each in exports if isinstance(each, Participants)]
        yield from groups.events(lists, self._course_file, self._versions)

    def _check_overlap(self, source: str, learners: Collection[str]) -> None:
        if not self._options.new_learners:
            overlap.check(source, learners, self._stored_learners, self._course_file.label)

    def _roster(self, book: GradebookExport) -> pd.DataFrame:
        rows = roster.learners(book, self._course_file)
        own_ids = {each.id for each in self._course_file.assessments if each.id}
        if own_ids.isdisjoint(item.id for item in book.items):  # no other course has these ids
            self._check_overlap(str(book.file), set(rows.learner.dropna().tolist()))
        return rows

    def _in_order(self, books: list[GradebookExport]) -> list[tuple[datetime, GradebookExport]]:
        """With the time of each export. One that does not say is taken to be of now."""
        whole = [book for book in books if book.complete]
        if len({book.exported_at is None for book in whole}) > 1:
            raise InputError(
                f"{next(book.file for book in whole if not book.exported_at)} does not say when "
                "it was exported, as the others do. Put the time in its name: 2026-10-05T0900"
            )
        timed = []
        for book in sorted(books, key=lambda book: book.file.path.stat().st_mtime):
            stated = pa.array([book.exported_at and book.exported_at.isoformat()], pa.string())
            timed.append((in_utc(stated, self._course_file)[0].item() or self._now, book))
        return sorted(timed, key=lambda pair: pair[0])

    def _attribute(
        self, logged: list[ActivityLog], names: roster.NameIndex, unlisted: leavers.Leavers
    ) -> list[pd.DataFrame]:
        if not logged:
            return []
        for log in logged:
            logs.of_course(log, self._course_file.platform_ids)
        if self._course_file.learner_id == "platform":
            return self._attribute_by_user_id(logged)
        if not names:
            raise InputError(
                f"{logged[0].source} does not say who is a learner. Give the gradebook with it, or "
                'set learner_id = "platform" in the course file to go by Moodle\'s user ids'
            )
        logs.add_accounts(names, logged)
        for log in () if self._options.new_learners else logged:
            logs.check_names(log, names)
        unlisted.find(logged, names)
        return [logs.attribute(log, self._course_file, names.find) for log in logged]

    def _attribute_by_user_id(self, logged: list[ActivityLog]) -> list[pd.DataFrame]:
        course_file = self._course_file
        find = logs.by_user_id(course_file, logged, self._implied)
        facts = [logs.attribute(log, course_file, find) for log in logged]
        for log in logged:
            first = log.rows.sort_values("time").drop_duplicates("learner")
            self._check_overlap(log.source, set(first.learner))
            for learner, time, name in first[["learner", "time", "name"]].to_numpy():
                if course_file.enrol == "anyone":
                    self._implied.learner(course_file.name, learner, time.isoformat(), name=name)
        return facts

    def _gradebooks(
        self,
        books: list[tuple[datetime, GradebookExport]],
        rosters: list[pd.DataFrame],
        facts: pd.DataFrame,
    ) -> Iterator[Batch]:
        course_file, versions = self._course_file, self._versions
        timing_at = partial(self._timing, [time for time, _ in books], facts)
        yield from outcomes.outdated(course_file, versions)
        for (exported_at, book), rows in zip(books, rosters, strict=True):
            same_day = [abs(time - exported_at) < SAME_EXPORT for time, _ in books]
            timing = timing_at(exported_at)
            yield Batch(ignored=+book.ignored)
            enrolled = versions.enrolled(exported_at)
            grouped = groups.carried_over(rows, enrolled)
            yield from enrolments.joined(str(book.file), grouped, course_file, timing, versions)
            if book.complete:
                listed = pd.concat(r for r, near in zip(rosters, same_day, strict=True) if near)
                listed = pd.concat([rows, listed[~among(listed.learner, rows.learner)]])
                enrolled = enrolled[~enrolled.learner.isin(rows.excluded)]
                yield from enrolments.left(
                    str(book.file), listed, enrolled, course_file, timing, versions
                )
            yield from marks.events(
                book, rows.learner, course_file, timing, timing_at, versions, self._implied
            )

            if not book.total:
                yield outcomes.overtaken(exported_at, versions)
        yield from self._totals(books, rosters, timing_at)

    def _totals(
        self,
        books: list[tuple[datetime, GradebookExport]],
        rosters: list[pd.DataFrame],
        timing_at: TimingAt,
    ) -> Iterator[Batch]:
        """Of the newest export, each learner's once: from a gradebook with percentages if any."""
        stating = [
            (*pair, rows) for pair, rows in zip(books, rosters, strict=True) if pair[1].total
        ]
        newest = [each for each in stating if stating[-1][0] - each[0] < SAME_EXPORT][::-1]
        done: set[str] = set()
        for _, book, rows in sorted(newest, key=lambda each: not each[1].has_total_percentage):
            learners = rows.learner.mask(rows.learner.isin(done))
            done.update(learners.dropna())
            timing = timing_at(newest[0][0])
            yield from outcomes.events(book, learners, self._course_file, timing, self._versions)

    def _timing(self, exports: list[datetime], facts: pd.DataFrame, at: datetime) -> MarkTiming:
        course_file, versions = self._course_file, self._versions
        earlier = [time for time in exports if at - time >= SAME_EXPORT]
        previous = max(filter(None, (*earlier, versions.previous_export(at))), default=None)
        running = previous and previous.date() < course_file.end
        return MarkTiming(
            facts,
            at,
            previous if running else None,
            not versions.last_read("mark", before=at),
            course_file.marking_days,
            course_file.calendar,
        )

    def _mapped(self, entry: MappedTable) -> Iterator[Batch]:
        mapping, skipped, learners = entry.mapping, Batch(), set()
        number, stated = Numbering(), []
        for chunk in entry.rows(self._hints, skipped):
            completed = self._completed(chunk, mapping, skipped.ignored)
            batch = number(checked_chunk(mapping.type, self._course_file, completed))
            events = batch.years.get(self._course_file.name, Events())
            learners.update(pc.unique(completed["learner"]).to_pylist())
            if mapping.type == "enrolment":
                self._rosters.append(events.records.select(["learner", "name"]).to_pandas())
            elif mapping.enrols:
                self._enrol(events)
            if not mapping.time and mapping.type in undated.TYPES and len(events.records):
                stated.append(events.records)
            yield batch
        if stated:
            yield from undated.replace_earlier(
                mapping.type, pa.concat_tables(stated), self._versions
            )
        if mapping.type != "enrolment":  # a list of newcomers shares nobody
            self._check_overlap(entry.table.name, learners - {None})
        yield skipped

    def _completed(self, chunk: Chunk, mapping: TableMapping, ignored: Counter[str]) -> Chunk:
        """The rows of learners, with what the course file adds to them."""
        course_file = self._course_file
        learners = chunk.text("learner").cast(pa.string())
        listed = [who for who in pc.unique(learners).to_pylist() if course_file.excludes(who)]
        kept = ~pc.is_in(learners, pa.array(listed, pa.string())).to_numpy(zero_copy_only=False)
        ignored[people.EXCLUDED] += int((~kept).sum())
        chunk, more = chunk.take(kept), {}
        if mapping.days:
            more["days"] = pa.repeat(mapping.days, len(chunk))
        if not mapping.time and mapping.type in undated.TYPES:
            more["time"] = pa.repeat(undated.time(mapping.type, course_file.calendar), len(chunk))
        if mapping.assessment:
            names = pc.dictionary_encode(chunk.text("assessment"))
            found = [(course_file.assessment(None, n), n) for n in names.dictionary.to_pylist()]
            identities = [listed.identity if listed else name for listed, name in found]
            more["assessment"] = pa.array(identities, pa.string()).take(names.indices)
        return chunk.beside(more)

    def _enrol(self, events: Events) -> None:
        for table in events:
            seen = table.select(["learner", "time"]).to_pandas().groupby("learner").time.min()
            for learner, time in seen.dropna().items():
                self._implied.learner(self._course_file.name, str(learner), time.isoformat())
