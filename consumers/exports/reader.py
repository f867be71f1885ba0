"""The exports of one year, read together."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from consumers.common import people
from consumers.common.implied import Implied
from consumers.common.options import DateOrder
from consumers.course_file.schema import CourseFile, TableMapping
from consumers.exports import enrolments, logs, mapped, marks, roster
from consumers.exports.formats import TableFormat
from consumers.exports.mark_timing import MarkTiming
from consumers.exports.parsed import ActivityLog, DateHints, Gradebook
from consumers.exports.validation import checked_chunk, in_utc
from consumers.exports.versions import Versions
from consumers.tables import Chunk, Table
from trustcast.errors import InputError
from trustcast.events.batch import Batch, Events
from trustcast.events.ids import Numbering

_YEAR_WEEKS = 50


def hints(order: DateOrder | None, course_file: CourseFile) -> DateHints:
    middle = course_file.start + (course_file.end - course_file.start) / 2
    return DateHints(
        course_file.date_order or order, middle if course_file.weeks <= _YEAR_WEEKS else None
    )


class ExportReader:
    def __init__(
        self, course_file: CourseFile, versions: Versions, implied: Implied, now: datetime
    ) -> None:
        self._course_file, self._versions, self._implied, self._now = (
            course_file,
            versions,
            implied,
            now,
        )

    def events(
        self, found: Sequence[tuple[Table, TableFormat]], hints: DateHints
    ) -> Iterator[Batch]:
        exports: list[Gradebook | ActivityLog] = []
        for table, kind in found:
            if not isinstance(kind, TableMapping):
                exports.append(kind.read(table, hints))
            elif kind.type == "mark":
                exports.append(mapped.gradebook(table, kind, hints))
            else:
                yield from map(Numbering(), self._mapped(table, kind, hints))
        books = self._in_order([each for each in exports if isinstance(each, Gradebook)])
        rosters = [roster.learners(book, self._course_file) for _, book in books]
        logged = [each for each in exports if isinstance(each, ActivityLog)]
        facts = self._attribute(logged, rosters)
        for log, own in zip(logged, facts, strict=True):
            yield from map(Numbering(), logs.events(log, own, self._course_file))
        yield from self._gradebooks(books, rosters, logs.evidence(facts, self._course_file))

    def _in_order(self, books: list[Gradebook]) -> list[tuple[datetime, Gradebook]]:
        """With the time of each export. One that does not say is taken to be of now."""
        whole = [book for book in books if book.complete]
        if len({book.taken is None for book in whole}) > 1:
            raise InputError(
                f"{next(book.file for book in whole if not book.taken)} does not say when it was "
                "exported, as the other gradebooks do. Put the time in its name: 2026-10-05T0900"
            )
        timed = []
        for book in sorted(books, key=lambda book: book.file.path.stat().st_mtime):
            stated = (
                book.taken
                and in_utc(pa.array([book.taken.isoformat()]), self._course_file)[0].item()
            )
            timed.append((stated or self._now, book))
        return sorted(timed, key=lambda pair: pair[0])

    def _attribute(
        self, logged: list[ActivityLog], rosters: list[pd.DataFrame]
    ) -> list[pd.DataFrame]:
        course_file = self._course_file
        if not logged:
            return []
        for log in logged:
            logs.of_course(log, course_file.platform_ids)
        if course_file.learner_id == "platform":
            find = logs.by_user_id(course_file, logged, self._implied)
        elif names := roster.NameIndex(course_file, rosters, self._versions.current("enrolment")):
            find = logs.by_name(names, logged)
        else:
            raise InputError(
                f"{logged[0].source} does not say who is a learner. Give the gradebook with it, or "
                'set learner_id = "platform" in the course file to go by Moodle\'s user ids'
            )
        facts = [logs.attribute(log, course_file, find) for log in logged]
        for log in (
            logged if course_file.learner_id == "platform" and course_file.enrol == "anyone" else ()
        ):
            first = log.rows.sort_values("time").drop_duplicates("learner")
            for learner, time, name in first[["learner", "time", "name"]].itertuples(index=False):
                self._implied.learner(course_file.name, learner, time.isoformat(), name=name)
        return facts

    def _gradebooks(
        self,
        books: list[tuple[datetime, Gradebook]],
        rosters: list[pd.DataFrame],
        facts: pd.DataFrame,
    ) -> Iterator[Batch]:
        course_file, versions = self._course_file, self._versions
        for (taken, book), rows in zip(books, rosters, strict=True):
            # Each group's export is a file of its own, made within a day of the others.
            same_day = [abs(time - taken) < timedelta(days=1) for time, _ in books]
            earlier = [time for (time, _), near in zip(books, same_day, strict=True) if not near]
            stored = versions.last_read("enrolment", "mark", before=taken - timedelta(days=1))
            previous = max((t for t in (*earlier, stored) if t and t < taken), default=None)
            running = previous and previous.date() < course_file.end
            timing = MarkTiming(
                facts, taken, previous if running else None, course_file.marking_days
            )
            yield Batch(ignored=+book.ignored)
            yield from enrolments.joined(str(book.file), rows, course_file, timing, versions)
            if book.complete:
                listed = pd.concat(r for r, near in zip(rosters, same_day, strict=True) if near)
                listed = pd.concat([rows, listed[~listed.learner.isin(rows.learner)]])
                yield from enrolments.left(str(book.file), listed, course_file, timing, versions)
            yield from marks.events(
                book, rows.learner, course_file, timing, versions, self._implied
            )

    def _mapped(self, table: Table, columns: TableMapping, hints: DateHints) -> Iterator[Batch]:
        course_file, skipped = self._course_file, Batch()
        for chunk in mapped.rows(table, columns, hints, skipped):
            batch = checked_chunk(
                columns.type, course_file, self._completed(chunk, columns, skipped.ignored)
            )
            if columns.enrols:
                self._enrol(batch.years.get(course_file.name, Events()))
            yield batch
        yield skipped

    def _completed(self, chunk: Chunk, columns: TableMapping, ignored: Counter[str]) -> Chunk:
        """The rows of learners, with what the course file adds to them."""
        course_file = self._course_file
        learners = chunk.text("learner").cast(pa.string())
        listed = [who for who in pc.unique(learners).to_pylist() if course_file.excludes(who)]
        kept = ~pc.is_in(learners, pa.array(listed, pa.string())).to_numpy(zero_copy_only=False)
        ignored[people.EXCLUDED] += int((~kept).sum())
        chunk, more = chunk.take(kept), {}
        if columns.days:
            more["days"] = pa.repeat(columns.days, len(chunk))
        if not columns.time and columns.type in ("enrolment", "outcome"):
            day = -1 if columns.type == "enrolment" else 7 * course_file.weeks
            more["time"] = pa.repeat(course_file.calendar.instant(day), len(chunk))
        if columns.assessment:
            names = pc.dictionary_encode(chunk.text("assessment"))
            found = [
                (course_file.assessment(None, name), name) for name in names.dictionary.to_pylist()
            ]
            identities = [listed.identity if listed else name for listed, name in found]
            more["assessment"] = pa.array(identities, pa.string()).take(names.indices)
        return chunk.beside(more)

    def _enrol(self, events: Events) -> None:
        for table in events:
            seen = table.select(["learner", "time"]).to_pandas().groupby("learner").time.min()
            for learner, time in seen.dropna().items():
                self._implied.learner(self._course_file.name, str(learner), time.isoformat())
